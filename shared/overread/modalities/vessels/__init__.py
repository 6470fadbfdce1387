"""Fundus photos and coronary angiograms: the geometry of their vessels, after Ilyasova et al."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from overread.learned import EMBEDDING, PictureOptions
from overread.modality import Block, Mask, Modality, Segment

OWN_MASK, OWN_DISC = ".vessels.png", ".disc.json"

# The paper's four groups. A group's number in the `segments` block is its place here.
GROUPS = ("arterioles_1", "arterioles_2", "venules_1", "venules_2")
# `dd` stands for disc diameters.
FEATURES = (
    "diameter_dd",
    "straightness",
    "beading",
    "path_amplitude_dd",
    "path_frequency_per_dd",
    "path_tortuosity",
    "radius_amplitude_dd",
    "radius_frequency_per_dd",
    "radius_tortuosity",
    "tortuosity_density_per_dd",
)
SEGMENT_COLUMNS = ("group", *FEATURES, "length_dd", "branching_angle_deg")
SEGMENT_ROWS = 64

GEOMETRY = (
    "crae_dd",
    "crve_dd",
    "avr",
    "density",
    "fractal_dimension",
    "arterioles_branching_angle_deg",
    "venules_branching_angle_deg",
    "all_branching_angle_deg",
    "greatest_narrowing",
    *(f"{group}_{feature}" for group in (*GROUPS, "all") for feature in FEATURES),
)
_LENGTHS = ("crae", "crve", "disc_diameter", "narrowest_diameter", *(f"{g}_diameter" for g in (*GROUPS, "all")))
LENGTHS = tuple(f"{name}_{unit}" for unit in ("px", "um") for name in _LENGTHS)
CHECK = (
    "quality",
    "is_angiogram",
    "is_right_eye",
    "disc_x_px",
    "disc_y_px",
    "fovea_x_px",
    "fovea_y_px",
    "field_diameter_px",
    "um_per_px",
    "frame",
    "segments",
    "crae_vessels",
    "crve_vessels",
)


class VesselOptions(PictureOptions):
    unit: Literal["photo", "segments"] | None = Field(None, description="What is classified. By default, the better.")
    image: Literal["auto", "fundus", "angiogram"] = Field("auto", description="What the pictures show.")
    um_per_px: float | None = Field(None, gt=0, allow_inf_nan=False, description="The scale, in place of DICOM's.")
    frame: int | None = Field(None, ge=1, description="An angiogram's frame, in place of the best filled.")


_TRACING = ("image", "frame")
_RED, _GREEN, _BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)

VESSELS = Modality(
    name="vessels",
    suffixes=(".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".ppm", ".webp", ".dcm", ".dicom"),
    measurer_module="overread.modalities.vessels.measurer",
    learner_module="overread.modalities.vessels.search",
    companions=(OWN_MASK, OWN_DISC),
    blocks=(
        Block("check", 1, CHECK, (*_TRACING, "um_per_px")),
        Block("geometry", 1, GEOMETRY, _TRACING),
        Block("lengths", 1, LENGTHS, (*_TRACING, "um_per_px")),
        Block("segments", 1, options=_TRACING),
        Block("thumbnail", 1, options=_TRACING),
        replace(EMBEDDING, options=(*EMBEDDING.options, *_TRACING)),
    ),
    report_views=("segments",),
    masks=(
        Mask(
            "arteries_veins.png", (Segment("Artery", "51114001", _RED, _RED), Segment("Vein", "29092000", _BLUE, _BLUE))
        ),
        Mask("mask.png", (Segment("Blood vessel", "59820001", _GREEN),)),
    ),
    key_scalars=(
        ("crae_dd", "CRAE"),
        ("crve_dd", "CRVE"),
        ("avr", "Artery-vein ratio"),
        ("density", "Vessel density"),
        ("fractal_dimension", "Fractal dimension"),
        ("greatest_narrowing", "Greatest narrowing"),
    ),
    options=VesselOptions,
)
