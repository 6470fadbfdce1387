"""Recognise a grey matter map that SPM or CAT12 has already put in MNI152 space."""

from functools import cache

import numpy as np

from overread.arrays import Array
from overread.modalities.brain.grids import WORK, blur, coarsened, resample
from overread.modalities.brain.template import template
from overread.modalities.brain.volumes import Volume

_LEAST_MATCH = 0.5
_USUAL_CORTEX = (0.15, 1.6)  # its mean, in maps of shares, modulated or not


@cache
def _landmarks() -> tuple[Array, Array, Array]:
    """Masks of what is grey matter in everyone, what is white, and what lies outside."""
    fluid, grey, white = template().tissues
    return grey > 0.8, blur(white, 1.5) > 0.95, blur(fluid + grey + white, 1.5) < 0.01


def as_grey_map(volume: Volume) -> tuple[Array, float] | None:
    """The map on the working grid and its correlation with the template. None for anything else."""
    glance = resample(volume.values, volume.grid, WORK, nearest=True)
    grey, white, outside = (float(glance[mask].mean()) for mask in _landmarks())
    if 0 < white < _USUAL_CORTEX[1] and max(grey / 0.3, abs(outside) / 0.01) < white:
        raise volume.rejection("not-grey-matter", "it is a map of white matter. Give the grey matter's (mwp1, mwc1).")
    if grey <= 0 or white > 0.3 * grey or abs(outside) > 0.1 * grey:
        return None
    values = resample(*coarsened(volume.values, volume.grid, 2), WORK).clip(0)
    inside = template().tissues.sum(axis=0) > 0.5
    match = float(np.corrcoef(blur(values, 1)[inside], blur(template().tissues[1], 1)[inside])[0, 1])
    if match < _LEAST_MATCH:
        raise volume.rejection("failed-registration", "it is a grey matter map that does not fit MNI152. Give the T1.")
    full = 255 if 200 < volume.values.max() <= 255 else 1  # bytes, saved without their scale
    if not _USUAL_CORTEX[0] < grey / full < _USUAL_CORTEX[1]:
        raise volume.rejection("wrong-scale", f"it is a grey matter map with values near {grey:.3g}. Give shares of 1.")
    return values / np.float32(full), match
