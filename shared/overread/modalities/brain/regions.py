"""Sums and means of a map over the atlas's regions."""

from functools import cache

import numpy as np

from overread.arrays import Array
from overread.modalities.brain import REGIONS, TISSUES
from overread.modalities.brain.grids import WORK, resample
from overread.modalities.brain.template import LEARNING, learned, template

_AROUND = 0  # the fluid around the brain, which says nothing of where


def regional_ml(modulated: Array, tissue: str) -> Array:
    """The volume of one tissue in each of its regions, from its modulated map. Other regions get NaN."""
    sums = np.bincount(template().atlases[TISSUES.index(tissue)].ravel(), modulated.ravel(), len(REGIONS))
    return np.where([region.tissue == tissue for region in REGIONS], sums * WORK.voxel_ml, np.nan)


@cache
def atlas() -> Array:
    """The region of each voxel that models learn from."""
    atlases = template().atlases
    commonest = np.take_along_axis(atlases, template().tissues.argmax(axis=0)[None], 0)[0]
    return np.asarray(resample(np.where(commonest == _AROUND, atlases[1], commonest), WORK, LEARNING, True)[learned()])


def by_region(vector: Array) -> tuple[Array, Array]:
    """Each region's sum and mean."""
    sums, counts = (np.bincount(atlas(), weights, len(REGIONS)) for weights in (vector, None))
    return sums, sums / np.maximum(counts, 1)


def spoken(region: int) -> str:
    return REGIONS[region].name.replace("_", " ")
