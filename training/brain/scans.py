"""The labelled IXI scans, their split, and each one's affine place in MNI152.

DATA is a folder with t1/, labels/ and structures.csv; docs/brain.md says where they come from.
"""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy.ndimage import map_coordinates
from scipy.optimize import least_squares

from overread.modalities.brain.grids import WORK, Grid, blur, resample, transformed

FLUID, GREY, WHITE = 1, 2, 3
BRAINSTEM = 35
MIRROR = np.diag([-1.0, 1, 1, 1])


def split(data, part):
    """Every fifth scan is for testing. Nothing is trained or tuned on those."""
    paths = sorted(Path(data, "t1").glob("*.nii.gz"))
    return [path for number, path in enumerate(paths) if (number % 5 == 2) == (part == "test")]


@cache
def structures(data):
    """Each label's name and tissue. The brainstem, which the set leaves open, counts as white matter."""
    with Path(data, "structures.csv").open() as file:
        rows = [(int(row["label"]), row["name"], row["tissue"]) for row in csv.DictReader(file)]
    kinds = {"GM": GREY, "WM": WHITE}
    return {number: (name, WHITE if number == BRAINSTEM else kinds.get(kind, FLUID)) for number, name, kind in rows}


@dataclass
class Scan:
    image: np.ndarray
    labels: np.ndarray
    tissues: np.ndarray
    grid: Grid


def load(path):
    image = nib.load(path)
    labels = np.asarray(nib.load(path.parent.parent / "labels" / path.name.replace("_T1", "_T1_DLMUSE")).dataobj)
    labels, table = labels.astype(np.uint8), np.minimum(np.arange(256), FLUID).astype(np.uint8)
    for number, (_, tissue) in structures(path.parent.parent).items():
        table[number] = tissue
    return Scan(image.get_fdata(dtype=np.float32), labels, table[labels], Grid(image.shape, image.affine))


@cache
def mni152():
    """Grey and white matter of MNI152 (2009a, symmetric) on the working grid."""
    from nilearn.datasets import GM_MNI152_FILE_PATH, WM_MNI152_FILE_PATH

    images = [nib.load(path) for path in (GM_MNI152_FILE_PATH, WM_MNI152_FILE_PATH)]
    maps = [resample(blur(each.get_fdata(), 0.85), Grid(each.shape, each.affine), WORK) for each in images]
    return np.array([each / each.max() for each in maps])


def placed(scan):
    """The scan's grid in MNI152 millimetres, by least squares on smoothed grey and white matter."""
    target = [blur(each, 1.5) for each in mni152()]
    near = np.zeros(WORK.shape, bool)
    near[::4, ::4, ::4] = (sum(target) > 0.02)[::4, ::4, ::4]
    points, own = WORK.points(near), [blur(scan.tissues == tissue, 1.5) for tissue in (GREY, WHITE)]
    to_voxels = np.linalg.inv(scan.grid.affine)

    def matrix(values):
        return np.vstack([values.reshape(3, 4) * [0.01, 0.01, 0.01, 1], [0, 0, 0, 1]])

    def misfit(values):
        at = transformed(to_voxels @ matrix(values), points).T
        return np.concatenate([map_coordinates(a, at, order=1) - b[near] for a, b in zip(own, target, strict=True)])

    shift = scan.grid.points(scan.tissues > FLUID).mean(axis=0) - 0.9 * points.mean(axis=0)
    best = least_squares(misfit, np.column_stack([90 * np.eye(3), shift]).ravel(), ftol=1e-4).x
    return scan.grid.moved(np.linalg.inv(matrix(best)))


def training_scans(data, cache_folder):
    """The training scans, with their grids in MNI152."""
    scans = [load(path) for path in split(data, "train")]
    saved = Path(cache_folder, "affines.npy")
    if not saved.exists():
        np.save(saved, [placed(scan).affine for scan in scans])
    for scan, affine in zip(scans, np.load(saved), strict=True):
        scan.grid = Grid(scan.grid.shape, affine)
    return scans


def priors(scans):
    """How often each voxel is fluid, grey and white matter after the affine step alone."""
    total = np.zeros((3, *WORK.shape), np.float32)
    for scan in scans:
        for grid in (scan.grid, scan.grid.moved(MIRROR)):
            total += [resample(scan.tissues == tissue, grid, WORK) for tissue in (FLUID, GREY, WHITE)]
    return np.round(255 * total / (2 * len(scans))).astype(np.uint8)
