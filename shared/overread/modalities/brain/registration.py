"""Elastic registration: ITK's demons, on pictures made of tissue shares so that no scanner's contrast matters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk
from scipy.ndimage import map_coordinates

from overread.arrays import Array
from overread.modalities.brain.grids import WORK, Grid, blur, resample, to_itk, transformed

# Each level's voxel in working voxels, its iterations, and the smoothing of the field in its own voxels.
_LEVELS = ((4, 10, 1.2), (2, 25, 1.0), (1, 7, 0.85))
_GREY = 0.4  # its brightness in the pictures, between fluid's 0 and white matter's 1


def picture(tissues: Array) -> Array:
    return np.asarray(_GREY * tissues[1] + tissues[2])


@dataclass(frozen=True)
class Warp:
    """For each of the template's voxels, the way in millimetres to its match, and how much larger that is."""

    shifts_mm: Array
    jacobian: Array

    def matches(self, grid: Grid, where: Array) -> Array:
        """(voxels, 3) places of the matches of a grid's voxels under a mask."""
        shifts = self.shifts_mm if grid is WORK else [resample(each, WORK, grid) for each in self.shifts_mm]
        return np.asarray(grid.points(where) + np.column_stack([each[where] for each in shifts]))

    def affine_part(self, where: Array) -> tuple[Array, float]:
        """The affine transform that is nearest to the warp under a mask, and how far it moves a voxel on average."""
        points = WORK.points(where)[::50]
        design, matrix = np.column_stack([points, np.ones(len(points))]), np.eye(4)
        slopes = np.linalg.lstsq(design, self.shifts_mm[:, where].T[::50])[0]
        matrix[:3] += slopes.T
        return matrix, float(np.linalg.norm(design @ slopes, axis=1).mean())


def pull(values: Array, grid: Grid, matches: Array, where: Array, nearest: bool = False) -> Array:
    """A volume's values at the `matches`, laid out under their mask."""
    pulled = np.zeros(where.shape, values.dtype)
    pulled[where] = map_coordinates(values, transformed(np.linalg.inv(grid.affine), matches).T, order=int(not nearest))
    return pulled


def register(moving: Array, fixed: Array) -> Warp:
    """Both pictures lie on the working grid, and are already aligned by an affine transform."""
    box = tuple(slice(max(at.min() - 3, 0), at.max() + 4) for at in np.nonzero(fixed > 0.05))

    def level(values: Array, step: int) -> Any:
        image = to_itk(blur(values[box], 0.45 * step, step) if step > 1 else values[box].astype(np.float32))
        image.SetSpacing((step,) * 3)
        return image

    field = sitk.Image(to_itk(fixed[box]).GetSize(), sitk.sitkVectorFloat64)
    for step, iterations, sigma in _LEVELS:
        target = level(fixed, step)
        demons = sitk.FastSymmetricForcesDemonsRegistrationFilter()
        demons.SetNumberOfIterations(iterations)
        demons.SetStandardDeviations(sigma)
        demons.SetMaximumUpdateStepLength(1.0)
        demons.SetMaximumRMSError(0.0)
        demons.SetUseGradientType(demons.WarpedMoving)
        field = demons.Execute(
            target, level(moving, step), sitk.Resample(field, target, useNearestNeighborExtrapolator=True)
        )
    margins = [(part.start, max(size - part.stop, 0)) for part, size in zip(box, WORK.shape, strict=True)]
    shifts = np.moveaxis(sitk.GetArrayFromImage(field), -1, 0)[::-1].astype(np.float32)
    shifts = np.pad(shifts, [(0, 0), *margins], "edge")
    return Warp(shifts * np.float32(WORK.voxel_mm[0]), _jacobian(shifts))


def _jacobian(shifts: Array) -> Array:
    rows = [np.gradient(each) for each in shifts]
    for axis in range(3):
        rows[axis][axis][...] += 1
    (a, b, c), (d, e, f), (g, h, i) = rows
    return np.asarray(np.maximum(a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g), 0))
