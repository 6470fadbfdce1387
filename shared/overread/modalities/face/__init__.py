"""Face photos: aligned by the eyes, then compared by texture and shape, or by eigenfaces."""

from typing import Literal

from pydantic import Field

from overread.learned import EMBEDDING, PictureOptions
from overread.modality import Block, Modality

EYES = "eyes_px"  # the attribute that holds marked eyes: x,y,x,y for each photo, with semicolons between photos
PROPORTIONS = (
    "eye_spacing", "eye_width", "nose_width", "mouth_width", "jaw_width",
    "brow_height", "nose_length", "philtrum_length", "chin_height", "eye_slant_deg",
)  # fmt: skip


class FaceOptions(PictureOptions):
    """An option that is left out is chosen by validation. Those that only eigenfaces have choose that method."""

    method: Literal["ensemble", "texture", "shape", "lbp", "hog", "eigenfaces"] | None = Field(
        None, description="What faces are compared by."
    )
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
        *(Block(name, 1) for name in ("portrait", "outline", "lbp", "hog", "shading", "shape")),
        Block("proportions", 1, scalars=PROPORTIONS),
        EMBEDDING,
    ),
    several=True,
    report_views=("portrait", "outline"),
    options=FaceOptions,
    unknown_share=0.02,
    unknown_margin=1.0,
)
