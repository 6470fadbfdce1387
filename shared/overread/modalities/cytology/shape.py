"""The ten features of a nucleus, after Street, Wolberg and Mangasarian (1993), and their thirty summaries."""

import numpy as np

from overread.arrays import Array
from overread.modalities.cytology import FEATURES
from overread.modalities.cytology import contours as c

_NEIGHBOUR = c.POINTS // 16  # points to a radius's neighbours, and to a chord's ends
_RULERS = np.array([2, 4, 8, 16])  # in points
_SHALLOW = 0.005  # of the radius: a straight side is not concave
_STATIONS = (np.arange(12, dtype=np.float32) + 0.5) / 12  # along the axis
WORST = 3


@c.batched
def features(contours: Array, grey: Array) -> Array:
    """(nuclei, FEATURES), with lengths in pixels."""
    if not len(contours):
        return np.empty((0, len(FEATURES)))
    centred = contours - c.centroids(contours)[:, None]
    rays, area, perimeter = abs(centred), c.areas(contours), c.perimeters(contours)
    radius = rays.mean(axis=1)
    neighbours = (c.following(rays, _NEIGHBOUR) + c.following(rays, -_NEIGHBOUR)) / 2
    behind = c.following(centred, -_NEIGHBOUR)
    chords = c.following(centred, _NEIGHBOUR) - behind
    depths = c.cross(chords, centred - behind) / np.maximum(abs(chords), 1e-9) / radius[:, None]  # inside the chord
    coastlines = np.log([c.perimeters(contours, ruler) for ruler in _RULERS])
    values = {
        "radius": radius,
        "texture": shades(contours, grey)[1],
        "perimeter": perimeter,
        "area": area,
        "smoothness": abs(rays - neighbours).mean(axis=1) / radius,
        "compactness": perimeter**2 / (4 * np.pi * area) - 1,
        "concavity": depths.clip(0).sum(axis=1) / _NEIGHBOUR,
        "concave points": (depths > _SHALLOW).mean(axis=1),
        "symmetry": _asymmetry(centred),
        "fractal dimension": -np.polyfit(np.log(_RULERS), coastlines, 1)[0],
    }
    return np.column_stack([values[name] for name in FEATURES])


def shades(contours: Array, grey: Array) -> tuple[Array, Array]:
    """The mean and the standard deviation of the pixels in each contour."""
    indices, owners = c.pixels(contours, grey.shape)
    values, counts = grey.ravel()[indices].astype(float), np.bincount(owners, minlength=len(contours)).clip(1)
    mean, square = (np.bincount(owners, each, len(contours)) / counts for each in (values, values**2))
    return mean, np.sqrt((square - mean**2).clip(0))


def elongations(centred: Array) -> Array:
    """Complex: the angle is twice the long axis's, and the size runs from 0 for a circle to 1 for a line."""
    return np.asarray(np.square(centred).sum(axis=1) / np.square(abs(centred)).sum(axis=1))


def _asymmetry(centred: Array) -> Array:
    """Across the long axis, the differences between the two sides' widths over their sums."""
    level = (centred * np.exp(-0.5j * np.angle(elongations(centred)))[:, None])[:, ::2].astype(np.complex64)
    x, y, next_x, next_y = (each[:, None] for z in (level, c.following(level)) for each in (z.real, z.imag))
    stations = x.min(axis=2, keepdims=True) + np.ptp(x, axis=2, keepdims=True) * _STATIONS[:, None]
    crosses = (x <= stations) != (next_x <= stations)
    heights = y + (stations - x) * ((next_y - y) / np.where(next_x == x, 1, next_x - x))
    left, right = (np.where(crosses, side * heights, -np.inf).max(axis=2) for side in (1, -1))
    return np.asarray(abs(left - right).sum(axis=1) / (left + right).sum(axis=1))


def summaries(table: Array) -> Array:
    """Each feature's mean, then its standard error, then the mean of its three largest values, as in WDBC."""
    worst = np.sort(table, axis=0)[-WORST:].mean(axis=0)
    return np.concatenate([table.mean(axis=0), table.std(axis=0, ddof=1) / np.sqrt(len(table)), worst])
