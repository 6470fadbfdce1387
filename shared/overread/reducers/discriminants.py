"""Ilyasova's discriminant analysis: scatter, the separability criterion, and features that maximise it."""

from itertools import combinations
from math import comb
from typing import Any, ClassVar

import numpy as np
from scipy.linalg import eigh

from overread.arrays import Array, class_means
from overread.constraints import COUNT
from overread.frozen.steps import Affine, Take
from overread.reducers.base import Reducer

MOST_SUBSETS = 50_000

_RIDGE = 1e-8  # of each column's scatter, for columns that are constant or collinear


def scatter(X: Array, y: Array) -> tuple[Array, Array]:
    """The scatter matrices within (W) and between (B) the classes. Their sum is the total scatter T."""
    y = np.unique(y, return_inverse=True)[1]
    means = class_means(X, y)
    within, between = X - means[y], means - X.mean(axis=0)
    return within.T @ within, (between.T * np.bincount(y)) @ between


def _total(within: Array, between: Array) -> Array:
    total = within + between
    return np.asarray(total + np.diag(np.where(total.diagonal() > 1e-20, _RIDGE * total.diagonal(), 1.0)))


def separability(X: Array, y: Array, subsets: Array | None = None) -> Array:
    """J = tr(T^-1 B) for each row of column numbers in `subsets`, or for all columns together.

    J is 0 when the classes' means agree, and one less than their number when they separate fully.
    """
    within, between = scatter(X, y)
    subsets = np.arange(X.shape[1])[None] if subsets is None else subsets
    picked = subsets[:, :, None], subsets[:, None, :]
    return np.asarray(np.trace(np.linalg.solve(_total(within, between)[picked], between[picked]), axis1=1, axis2=2))


def structure_coefficients(X: Array, discriminants: Array, y: Array) -> Array:
    """(columns, discriminants) correlations within the classes, which say what each discriminant stands for."""
    within = scatter(np.hstack([X, discriminants]), y)[0]
    spread = np.sqrt(np.maximum(within.diagonal(), np.finfo(float).tiny))
    return np.asarray((within / spread / spread[:, None])[: X.shape[1], X.shape[1] :])


class SubsetEnumeration(Reducer):
    """Keep the `n_features` columns that together have the highest separability, by complete enumeration.

    Where there are over MOST_SUBSETS, only the columns that do best alone are enumerated.
    """

    needs_labels = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {"n_features": [COUNT]}

    def __init__(self, n_features: int = 4) -> None:
        self.n_features = n_features

    def freeze(self, X: Array, y: Array) -> Take:
        size = min(self.n_features, X.shape[1])
        count = max(n for n in range(size, X.shape[1] + 1) if comb(n, size) <= MOST_SUBSETS)
        alone = separability(X, y, np.arange(X.shape[1])[:, None])
        pool = np.sort(np.argsort(-alone, kind="stable")[:count])
        subsets = np.array(list(combinations(range(count), size)))
        return Take(pool[subsets[separability(X[:, pool], y, subsets).argmax()]])


class Discriminants(Reducer):
    """New features along the leading eigenvectors of T^-1 B: one fewer than the classes, each of variance 1."""

    needs_labels = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    def freeze(self, X: Array, y: Array) -> Affine:
        within, between = scatter(X, y)
        axes = eigh(between, _total(within, between))[1][:, ::-1][:, : max(1, y.max())] * np.sqrt(len(X))
        return Affine(axes, -X.mean(axis=0) @ axes)
