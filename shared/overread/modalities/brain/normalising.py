"""From a T1 scan to its tissues in MNI152, with the checks along the way."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_fill_holes

from overread.arrays import Array
from overread.modalities.brain.bias import Brightness, fit_brightness
from overread.modalities.brain.grids import WORK, Grid, blur, coarsened, resample
from overread.modalities.brain.locating import locate
from overread.modalities.brain.registration import Warp, picture, pull, register
from overread.modalities.brain.segmenting import segment
from overread.modalities.brain.template import template
from overread.modalities.brain.volumes import EXTENT_MM, Volume

THICKEST_MM = 4.0
_CRANIUM_ML = (700, 2700)
_AIR_HU = (-1100, -900)
_LEAST_FIT = 0.1  # of the variance; healthy brains give 0.4, and a much shrunken one 0.3
_GREY_TO_WHITE = 0.93  # T1 scans give up to 0.82, and a FLAIR 1.06
_MOST_MISSING = 0.015  # of the brain
_PLACED_MM = 3.0
_LEAST_MATCH, _WORST_MISFIT = 0.95, 0.17  # sound scans give 0.97 or more, and up to 0.08
_LEAST_EXPLAINED = 0.5  # of the variance, by the tissues; sound scans give 0.8

_GIVE_T1 = "Give a T1-weighted MRI of the whole brain."


@dataclass(frozen=True)
class Normalised:
    """All but `values` lie on the working grid: `image` and `tissues` after the affine step, `warped` after both.

    `grid` places the scan's own `values` there, and one of its millilitres is `scale` real ones.
    `warped` holds the three tissues, and `matches` the warp's place for each voxel of `near_brain`.
    """

    values: Array
    grid: Grid
    scale: float
    image: Array
    scanned: Array
    brightness: Brightness
    tissues: Array
    warp: Warp
    matches: Array
    warped: Array
    match: float


def normalise(volume: Volume) -> Normalised:
    values = _without_background(volume)
    grid = locate(values, volume.grid)
    if grid is None:
        raise volume.rejection("no-brain", f"no brain can be found in it. {_GIVE_T1}")
    coarse, coarse_grid = coarsened(values, volume.grid, 2)
    target, near = picture(template().tissues), near_brain()
    for again in (True, False):
        image = resample(coarse, coarse_grid.moved(grid.affine @ np.linalg.inv(volume.grid.affine)), WORK)
        scanned = binary_fill_holes(image > 0)
        rough = fit_brightness(image, template().priors * scanned, 2)
        _check_scan(volume, image, rough, scanned)
        tissues = segment(image / rough.field / np.float32(rough.levels[2]))
        scale = volume.grid.voxel_ml / grid.voxel_ml
        if not _CRANIUM_ML[0] < (size := tissues.sum() * WORK.voxel_ml * scale) < _CRANIUM_ML[1]:
            raise volume.rejection("wrong-size", f"the cranium would hold {size:.0f} ml. Check the voxel size.")
        warp = register(picture(tissues), target)
        # The network relies on the affine step, so a head that was placed badly gets a second pass.
        matrix, moved_mm = warp.affine_part(target > 0.3)
        if not again or moved_mm < _PLACED_MM:
            break
        grid = grid.moved(np.linalg.inv(matrix))
    matches = warp.matches(WORK, near)
    warped = np.array([pull(each, WORK, matches, near) for each in tissues])
    brightness = fit_brightness(image, tissues * scanned, 3)
    if brightness.fit < _LEAST_EXPLAINED or brightness.levels[1] > _GREY_TO_WHITE * brightness.levels[2]:
        cause = "grey and white matter cannot be told apart in it. Look for motion, noise or a contrast agent."
        raise volume.rejection("poor-contrast", cause)
    match = _check_registration(volume, picture(warped), target)
    return Normalised(values, grid, scale, image, scanned, brightness, tissues, warp, matches, warped, match)


def near_brain() -> Array:
    return np.asarray(template().tissues.sum(axis=0) > 0.004)


def _without_background(volume: Volume) -> Array:
    """Some scanners and tools leave air above or below zero."""
    extent = volume.grid.voxel_mm * volume.grid.shape
    some = volume.values[::3, ::3, ::3]
    if np.mean((_AIR_HU[0] < some) & (some < _AIR_HU[1])) > 0.03 and np.mean(abs(some) < 100) > 0.03:
        raise volume.rejection("not-t1", f"it is a CT: its values are Hounsfield units. {_GIVE_T1}")
    if extent.min() < EXTENT_MM[0]:
        raise volume.rejection("part-of-a-head", f"it covers only {extent.min():.0f} mm of the head. {_GIVE_T1}")
    low, high = np.quantile(some, [0.01, 0.995])
    if low == high:
        raise volume.rejection("no-brain", f"it is blank. {_GIVE_T1}")
    floor = low - 1e-6 * (high - low) if np.mean(some == low) < 0.2 else low  # what was stripped stays at 0
    return np.asarray(np.maximum(volume.values - np.float32(floor), 0) / np.float32(high - low))


def grey_to_white(image: Array, scanned: Array) -> float:
    """The brightness of what is usually grey matter, against the white matter near it.

    It compares neighbours, since a fitted bias field can mistake the contrast of a FLAIR for a bright rim.
    """
    _, grey, white = template().priors[:, ::2, ::2, ::2] * scanned[::2, ::2, ::2]
    some, deep = image[::2, ::2, ::2], white > 0.85
    support, total = blur(deep, 2.5), blur(some * deep, 2.5)
    near = (grey > 0.6) & (support > 0.05) & (total > 0)
    return float(np.median(some[near] * support[near] / total[near])) if near.any() else np.nan


def _check_scan(volume: Volume, image: Array, rough: Brightness, scanned: Array) -> None:
    fluid, grey, _ = rough.levels
    brain = template().priors[1:].sum(axis=0)
    if rough.fit <= _LEAST_FIT:
        raise volume.rejection("no-brain", f"nothing in it has the contrast of a brain in a T1. {_GIVE_T1}")
    if grey_to_white(image, scanned) > _GREY_TO_WHITE:
        like = "a T2" if fluid > grey else "a T2 FLAIR, a proton density scan or a CT"
        raise volume.rejection("not-t1", f"white matter is no brighter than grey in it, as in {like}. {_GIVE_T1}")
    if (missing := np.mean(~scanned[brain > 0.8])) > _MOST_MISSING:
        raise volume.rejection("part-of-a-head", f"about {missing:.0%} of the brain is missing from it. {_GIVE_T1}")
    if (thickest := volume.grid.voxel_mm.max()) > THICKEST_MM + 0.01:
        cause = f"its slices are {thickest:.1f} mm thick, too thick to measure the cortex."
        raise volume.rejection("too-coarse", f"{cause} Give a 3D scan with voxels of about 1 mm.")


def _check_registration(volume: Volume, warped: Array, target: Array) -> float:
    """The correlation with the template, which must hold overall and leave no large part far off."""
    inside = template().tissues.sum(axis=0) > 0.5
    match = float(np.corrcoef(warped[inside], target[inside])[0, 1]) if np.ptp(warped[inside]) else 0.0
    worst = float(abs(blur(warped - target, 4, 2)).max())
    if match < _LEAST_MATCH or worst > _WORST_MISFIT:
        cause = f"it does not register to the template (correlation {match:.2f}, worst part off by {worst:.2f})."
        raise volume.rejection("failed-registration", f"{cause} Look for motion, a missing part or a large lesion.")
    return match
