"""Microscope fields of smears and sections: the size, shape and texture of their nuclei, after Conforti and De Luca."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from overread.learned import EMBEDDING, PictureOptions
from overread.modality import Block, Mask, Modality, Segment

MARKS = ".geojson"
PIXEL_SIZES = (0.02, 3.0)  # µm. A file's resolution outside these is a screen's or a printer's.

# In WDBC's order and under its names. `POWERS` is each one's dimension in lengths.
FEATURES = (
    "radius",
    "texture",
    "perimeter",
    "area",
    "smoothness",
    "compactness",
    "concavity",
    "concave points",
    "symmetry",
    "fractal dimension",
)
POWERS = (1, 0, 1, 2, 0, 0, 0, 0, 0, 0)
WDBC = tuple(form.format(name) for form in ("mean {}", "{} error", "worst {}") for name in FEATURES)
MICROMETRES = tuple(f"{name} um" for name, power in zip(WDBC, POWERS * 3, strict=True) if power)
TISSUE = (
    "nuclear_share",
    "neighbour_gap",
    "gap_variation",
    "touching_share",
    "alignment",
    "elongation",
    "size_spread",
    "nuclear_contrast",
    "stain_variation",
    "glass_nearby",
)
COLOUR = ("mean_red", "mean_green", "mean_blue")
CHECK = ("quality", "fields", "nuclei", "nuclei_cut", "nuclei_marked", "um_per_px", "file_um_per_px", "zoom")


class CytologyOptions(PictureOptions):
    um_per_px: float | None = Field(
        None, ge=PIXEL_SIZES[0], le=PIXEL_SIZES[1], description="The pixel size, in place of the files' own."
    )
    min_nuclei: int = Field(5, ge=3, description="A case with fewer whole nuclei is rejected.")
    features: Literal["nuclei", "tissue"] | None = Field(
        None, description="Learn from the paper's 30 features, or also from how the nuclei lie. By default, the better."
    )


_MEASURING = ("um_per_px", "min_nuclei")

CYTOLOGY = Modality(
    name="cytology",
    suffixes=(".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp"),
    measurer_module="overread.modalities.cytology.measurer",
    learner_module="overread.modalities.cytology.search",
    companions=(MARKS,),
    several=True,
    blocks=(
        Block("check", 1, CHECK, _MEASURING),
        Block("wdbc", 1, WDBC, _MEASURING),
        Block("micrometres", 1, MICROMETRES, _MEASURING),
        Block("tissue", 1, TISSUE, _MEASURING),
        Block("colour", 1, COLOUR, _MEASURING),
        Block("notable", 1, options=_MEASURING),
        Block("fingerprints", 1, options=_MEASURING),
        replace(EMBEDDING, options=(*EMBEDDING.options, *_MEASURING)),
    ),
    masks=(Mask("nuclei.png", (Segment("Nucleus", "84640000", (0, 255, 0)),)),),
    options=CytologyOptions,
)
