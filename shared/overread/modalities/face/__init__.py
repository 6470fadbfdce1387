"""Face photos: aligned by the eyes, then eigenfaces and nearest neighbours."""

from typing import Literal

from pydantic import Field

from overread.modality import Block, Modality, Options


class FaceOptions(Options):
    """An option that is left out is chosen by validation."""

    equalise: bool | None = Field(None, description="Equalise the crop's histogram.")
    median: bool | None = Field(None, description="Median-filter the crop.")
    distance: Literal["mahalanobis", "euclidean"] | None = Field(None, description="Between neighbours.")
    components: int | None = Field(None, ge=1, description="The most eigenfaces that a classifier sees.")


FACE = Modality(
    name="face",
    suffixes=(
        ".jpg",
        ".jpeg",
        ".jfif",
        ".png",
        ".webp",
        ".heic",
        ".heif",
        ".tif",
        ".tiff",
        ".bmp",
        ".pgm",
        ".ppm",
    ),
    measurer_module="overread.modalities.face.measurer",
    learner_module="overread.modalities.face.search",
    blocks=(
        Block("pixels", 1),
        Block("thumbnail", 1),
        Block("pose", 1, scalars=("eye_distance_px", "tilt_deg", "nose_offset", "quality")),
    ),
    options=FaceOptions,
    unknown_share=0.02,
    unknown_margin=1.0,
)
