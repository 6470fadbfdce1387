"""T1-weighted MRI of the brain: tissue maps in MNI152, after Salvatore et al."""

import re
from importlib.resources import files
from typing import Literal, NamedTuple

from pydantic import Field

from overread.modality import Block, Mask, Modality, Options, Segment

TISSUES = ("fluid", "grey", "white")
INPUTS = ("grey", "white", "whole")
VOLUME_SUFFIXES = (".nii", ".nii.gz", ".mgz", ".mgh", ".hdr")


class Region(NamedTuple):
    name: str
    tissue: str


# A region's number in the atlas is its place here.
REGIONS = tuple(Region(*line.split(",")) for line in files(__name__).joinpath("regions.csv").read_text().split()[1:])
TOTALS = ("intracranial_ml", "brain_ml", "fluid_ml", "grey_matter_ml", "white_matter_ml")
CHECK = ("quality", "is_map", "largest_voxel_mm", "grey_to_white")

_TITLES = ("Intracranial volume", "Brain", "Fluid", "Grey matter", "White matter")
_SEGMENTS = (
    Segment("Cerebrospinal fluid", "65216001", (250, 230, 60), 1, "fluid_ml"),
    Segment("Gray matter", "389081007", (245, 110, 0), 2, "grey_matter_ml"),
    Segment("White matter", "389080008", (60, 170, 240), 3, "white_matter_ml"),
)


class BrainOptions(Options):
    """`input`, `smoothing` and `components` are chosen by validation when they are left out."""

    input: Literal["grey", "white", "whole"] | None = Field(None, description="A tissue map, or the whole brain.")
    smoothing: float | None = Field(None, ge=2, le=12, description="The Gaussian's FWHM in mm.")
    components: int | None = Field(None, ge=1, le=1000, description="How many of the best ranked the classifier sees.")
    proportional: bool = Field(True, description="Scale a scan's tissue maps to one size of cranium.")
    regress: str = Field("", description="Attributes to regress out, such as age,sex,head_size,site.")
    voxel_mm: int = Field(2, ge=1, le=2, description="The grid of the NIfTI files in MNI152 space.")

    @property
    def covariates(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(str.strip, re.split("[,;]", self.regress)))))


BRAIN = Modality(
    name="brain",
    suffixes=(*VOLUME_SUFFIXES, ".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz"),
    measurer_module="overread.modalities.brain.measurer",
    learner_module="overread.modalities.brain.search",
    companions=(".img", ".IMG", ".mat"),
    series=True,
    bids_suffix="T1w",
    blocks=(
        Block("volumes", 1, (*TOTALS, *(f"{region.name}_ml" for region in REGIONS))),
        Block("check", 1, CHECK, ("voxel_mm",)),
        *(Block(name, 1) for name in (*INPUTS, "fingerprint")),
    ),
    masks=(Mask("tissues.nii.gz", _SEGMENTS),),
    key_scalars=tuple(zip(TOTALS, _TITLES, strict=True)),
    options=BrainOptions,
    quick=False,
    wide=True,
)
