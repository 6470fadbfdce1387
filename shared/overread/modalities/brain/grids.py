"""Voxel grids, and volumes on them. Millimetres run to the right, the front and the top."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk

from overread.arrays import Array

# Scans are measured side by side, one on each core, and sums over threads would differ from machine to machine.
sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)


@dataclass(frozen=True, eq=False)
class Grid:
    """`affine` takes a voxel's indices to millimetres."""

    shape: tuple[int, ...]
    affine: Array

    @classmethod
    def of(cls, shape: tuple[int, ...], voxel_mm: float, first_mm: tuple[float, float, float]) -> "Grid":
        affine = np.diag([voxel_mm, voxel_mm, voxel_mm, 1.0])
        affine[:3, 3] = first_mm
        return cls(shape, affine)

    @property
    def voxel_mm(self) -> Array:
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0))

    @property
    def voxel_ml(self) -> float:
        return float(abs(np.linalg.det(self.affine)) / 1000)

    def moved(self, matrix: Array) -> "Grid":
        return Grid(self.shape, matrix @ self.affine)

    def points(self, where: Array | None = None) -> Array:
        """(voxels, 3) places in millimetres, of all voxels or of those under a mask."""
        return transformed(self.affine, np.argwhere(np.ones(self.shape, bool) if where is None else where))


# MNI152 as FSL and SPM lay it out, by voxel size, and the part of it that a cranium needs.
MNI = {2: Grid.of((91, 109, 91), 2, (-90, -126, -72)), 1: Grid.of((182, 218, 182), 1, (-91, -126, -72))}
WORK = Grid.of((88, 104, 86), 2, (-88, -120, -78))


def transformed(matrix: Array, points: Array) -> Array:
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])


def to_itk(values: Array) -> Any:
    """An image in voxel units. ITK's axes run in the reverse of NumPy's order."""
    return sitk.GetImageFromArray(np.ascontiguousarray(values), isVector=values.ndim == 4)


def resample(values: Array, source: Grid, target: Grid, nearest: bool = False) -> Array:
    """Values on another grid of the same space, and 0 outside their own."""
    matrix = np.linalg.solve(source.affine, target.affine)
    transform = sitk.AffineTransform(matrix[2::-1, 2::-1].ravel().tolist(), matrix[2::-1, 3].tolist())
    way = sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear
    image = sitk.Resample(
        to_itk(values if nearest else np.asarray(values, np.float32)), target.shape[::-1], transform, way
    )
    return np.asarray(sitk.GetArrayFromImage(image))


def blur(values: Array, sigma: Array | float, steps: Array | int = 1) -> Array:
    """Gaussian smoothing by `sigma` voxels on each axis, keeping every `steps`-th voxel.

    At these sizes one matrix product for each axis is several times quicker than a convolution.
    """
    values = np.asarray(values, np.float32)
    for width, step in zip(np.broadcast_to(sigma, 3), np.broadcast_to(steps, 3), strict=True):
        places = np.arange(len(values))
        gaps = (places[:, None] - places[::step]) / max(width, 1e-3)
        weights = np.where(abs(gaps) < 4, np.exp(-(gaps.clip(-4, 4) ** 2) / 2), 0)
        values = np.tensordot(values, (weights / weights.sum(axis=0)).astype(np.float32), (0, 0))
    return values


def coarsened(values: Array, grid: Grid, voxel_mm: float) -> tuple[Array, Grid]:
    """The volume as sharp as one of voxels of that size, on no more voxels than that needs."""
    sigma = 0.5 * np.sqrt(np.maximum((voxel_mm / grid.voxel_mm) ** 2 - 1, 0))
    steps = np.maximum(voxel_mm / 2 / grid.voxel_mm + 0.01, 1).astype(int)
    values = blur(values, sigma, steps)
    return values, Grid(values.shape, grid.affine @ np.diag([*steps, 1]))
