"""Plane curves as arrays of complex points, x + iy."""

import math
from functools import lru_cache

import numpy as np
from scipy.linalg.lapack import dpbsv

from overread.arrays import Array


def arc_lengths(path: Array) -> Array:
    return np.concatenate([[0.0], np.cumsum(abs(path[1:] - path[:-1]))])


def evenly(path: Array, *carried: Array) -> list[Array]:
    """The path in equal steps of about 1, then each array of `carried` at those new points."""
    arc = arc_lengths(path)
    at = np.linspace(0, arc[-1], max(5, round(arc[-1]) + 1))
    return [np.interp(at, arc, values) for values in (path, *carried)]


def slope(values: Array) -> Array:
    """Central differences, with the ends repeated."""
    inner = (values[2:] - values[:-2]) / 2
    return np.concatenate([inner[:1], inner, inner[-1:]])


def tangents(path: Array) -> Array:
    steps = slope(path)
    return np.asarray(steps / np.maximum(abs(steps), 1e-9))


def smooth(values: Array, cutoff: float, weights: Array | None = None) -> Array:
    """Whittaker's smoother. It halves a wave of `cutoff` samples, and keeps 94% of one twice as long.

    Unlike a moving average it does not pull in a curve's ends, and it bridges samples of no weight.
    """
    stiffness = (2 * math.sin(math.pi / max(cutoff, 2))) ** -4
    trust = 1.0 if weights is None else weights + 1e-6
    bands = _roughness(len(values)) * stiffness
    bands[0] += trust
    centred = trust * (values - values[0])
    solved = dpbsv(bands, centred.view(float).reshape(len(values), -1), lower=1, overwrite_ab=1)[1]
    return np.asarray(values[0] + solved.ravel().view(centred.dtype))


@lru_cache(1024)
def _roughness(count: int) -> Array:
    """The sum of squared second differences, as the diagonal and two lower bands of its matrix."""
    bands = np.asfortranarray(np.repeat([[6.0], [-4.0], [1.0]], count, axis=1))
    bands[0, [0, 1, -2, -1]] = 1, 5, 5, 1
    bands[1, [0, -2]] = -2
    return bands
