"""The shipped average brain and its atlas, on the working grid. training/brain/build_template.py makes them."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from overread.arrays import Array
from overread.modalities.brain.grids import WORK, Grid, blur, resample

# Models learn from voxels of 3 mm. Averaging over one is as much smoothing as a Gaussian of 2 mm FWHM.
LEARNING = Grid.of((53, 66, 56), 3, (-78, -114, -75))
OWN_FWHM_MM = 2.0


@dataclass(frozen=True)
class Template:
    """`priors` and `tissues` hold the shares of fluid, grey and white matter after affine and elastic registration.

    `atlases` holds for each tissue the number of the region that it would belong to, in every voxel.
    """

    priors: Array
    tissues: Array
    t1: Array
    atlases: Array


@cache
def template() -> Template:
    with files(__package__).joinpath("template.npz").open("rb") as file, np.load(file) as stored:
        priors, tissues, t1 = (stored[name] / np.float32(255) for name in ("priors", "tissues", "t1"))
        return Template(priors, tissues, t1, stored["atlases"])


@cache
def learned() -> Array:
    """The mask of the voxels that models learn from."""
    return resample(blur(template().tissues[1:].sum(axis=0), 1), WORK, LEARNING) > 0.2


def as_vector(values: Array, grid: Grid) -> Array:
    """A map's values at those voxels."""
    sigma_mm = np.sqrt(np.maximum(1.1**2 - grid.voxel_mm**2 / 6, 0))  # interpolation smooths too
    return np.asarray(resample(blur(values, sigma_mm / grid.voxel_mm), grid, LEARNING)[learned()])


def as_volume(vector: Array) -> Array:
    volume = np.zeros(LEARNING.shape, np.float32)
    volume[learned()] = vector
    return volume
