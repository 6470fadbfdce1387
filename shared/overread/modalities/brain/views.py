"""What models learn from: a map smoothed by some millimetres, and what drove a reading.

A view is named like `grey@8mm`, or `grey/cranium@8mm` if the map is scaled to one size of cranium.
"""

import io
from collections.abc import Mapping

import numpy as np

from overread.arrays import Array
from overread.modalities.brain import TOTALS, drawing
from overread.modalities.brain.grids import blur
from overread.modalities.brain.regions import by_region, spoken
from overread.modalities.brain.template import LEARNING, OWN_FWHM_MM, as_volume, learned
from overread.modalities.brain.volumes import nifti
from overread.results import NOTICE
from overread.spreadsheets import write_csv

_FWHM_IN_SIGMAS = np.sqrt(8 * np.log(2))
# With these, smoothed maps of two people lie about 1 apart, which is the scale that the penalties expect.
SCALES = {"grey": 0.05, "white": 0.05, "whole": 0.2}
_PROPORTIONAL, _USUAL_CRANIUM_ML = "/cranium", 1550


def view_name(block: str, fwhm_mm: float, proportional: bool) -> str:
    return f"{block}{_PROPORTIONAL * proportional}@{fwhm_mm:g}mm"


def parts_of(name: str) -> tuple[str, float]:
    block, _, fwhm = name.removesuffix("mm").partition("@")
    return block.removesuffix(_PROPORTIONAL), float(fwhm)


def smoothed(vector: Array, fwhm_mm: float) -> Array:
    """To a total of `fwhm_mm`, counting what the voxels' size has already done."""
    sigma_mm = np.sqrt(fwhm_mm**2 - OWN_FWHM_MM**2) / _FWHM_IN_SIGMAS
    return blur(as_volume(vector), sigma_mm / LEARNING.voxel_mm)[learned()] if sigma_mm else vector


def view(name: str, blocks: Mapping[str, Array]) -> Array:
    block, fwhm_mm = parts_of(name)
    maps = blocks[block]
    rows, gains = np.empty_like(maps), np.full(len(maps), SCALES[block])
    if _PROPORTIONAL in name:
        gains *= _USUAL_CRANIUM_ML / blocks["volumes"][:, TOTALS.index("intracranial_ml")]
    for number, each in enumerate(maps if maps.size else ()):
        rows[number] = smoothed(each, fwhm_mm) * gains[number]
    return rows


def explain(view: str, blocks: Mapping[str, Array], attribution: Array) -> Mapping[str, bytes]:
    sums = by_region(attribution)[0]
    order = np.argsort(-sums, kind="stable").tolist()
    notes = [f"{sums[region]:+.2f}  {spoken(region)}" for region in order[:6]]
    table = io.StringIO()
    write_csv(
        table, [("region", "adds_to_log_odds", "notice"), *((spoken(r), round(sums[r], 4), NOTICE) for r in order)]
    )
    return {
        "evidence": drawing.over_template(
            attribution, "speaks for the first candidate", "speaks against it", ["Adds most to its log odds:", *notes]
        ),
        "evidence.nii.gz": nifti(as_volume(attribution), LEARNING),
        "regions.csv": table.getvalue().encode(),
    }
