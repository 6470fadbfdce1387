"""The bias field: a smooth factor, fitted together with each tissue's brightness as in SPM."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander

from overread.arrays import Array

_STEP = 3  # voxels between samples
_OUTLIER = 0.1  # the misfit of the log brightness at which a voxel's weight halves


@dataclass(frozen=True)
class Brightness:
    """A scan is about `field` times the tissues' `levels` (fluid, grey, white), which explain `fit` of its variance."""

    field: Array
    levels: Array
    fit: float


def fit_brightness(image: Array, tissues: Array, degree: int) -> Brightness:
    """`tissues` holds the (3, ...) shares of fluid, grey and white matter. The field's log is a polynomial."""
    bases = [legvander(np.linspace(-1, 1, size), degree) for size in image.shape]
    terms = np.argwhere(np.indices((degree + 1,) * 3).sum(axis=0) <= degree)
    image_some, some = image[::_STEP, ::_STEP, ::_STEP], tissues[:, ::_STEP, ::_STEP, ::_STEP]
    inside = some.sum(axis=0) > 0.95
    values, shares, places = image_some[inside].astype(float), some[:, inside].T.astype(float), np.nonzero(inside)
    design = np.prod([basis[_STEP * at][:, power] for basis, at, power in zip(bases, places, terms.T, strict=True)], 0)
    solid = (shares[:, 0] < 0.2) & (values > 0)
    weights = np.zeros(len(terms))
    for _ in range(4):
        flat = values / np.exp(design @ weights)
        levels = np.linalg.lstsq(shares, flat)[0]
        expected = shares @ levels
        used = solid & (expected > 0)
        misfit = np.log(flat[used] / expected[used])
        trusted = design[used].T / (1 + (misfit / _OUTLIER) ** 2)
        weights += np.linalg.solve(trusted @ design[used] + np.eye(len(terms)), trusted @ misfit)
    logs = np.zeros((degree + 1,) * 3, np.float32)
    logs[*terms.T] = weights
    for basis in bases:
        logs = np.tensordot(logs, basis.astype(np.float32), (0, 1))
    seen = np.append(design[solid] @ weights, 0)  # far from the brain a polynomial runs away
    fit = 1 - np.var(flat - expected) / np.var(flat) if len(flat) and np.ptp(flat) else 0
    return Brightness(np.exp(logs.clip(seen.min() - 0.1, seen.max() + 0.1)), levels, float(fit))
