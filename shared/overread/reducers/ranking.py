"""Reducers that keep some columns as they are."""

from typing import Any, ClassVar

import numpy as np

from overread.arrays import Array
from overread.constraints import COUNT
from overread.frozen.steps import Take
from overread.reducers.base import Reducer


def fisher_ratios(X: Array, y: Array) -> Array:
    """Each column's FDR, (mean_a - mean_b)^2 / (var_a + var_b), summed over all pairs of classes."""
    classes = [X[y == label] for label in np.unique(y)]
    means = np.array([members.mean(axis=0) for members in classes])
    # The floor keeps a column that is constant within two classes finite, and first in the ranking.
    floor = 1e-9 * X.var(axis=0) + np.finfo(float).tiny
    variances = np.array([members.var(axis=0) for members in classes]) + floor
    ratios = np.zeros(X.shape[1])
    for a in range(1, len(classes)):
        ratios += ((means[:a] - means[a]) ** 2 / (variances[:a] + variances[a])).sum(axis=0)
    return ratios


class FisherRanking(Reducer):
    """Keep the `n_features` columns with the highest Fisher discriminant ratio (FDR), best first."""

    needs_labels = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {"n_features": [COUNT]}

    def __init__(self, n_features: int = 10) -> None:
        self.n_features = n_features

    def freeze(self, X: Array, y: Array) -> Take:
        return Take(np.argsort(-fisher_ratios(X, y), kind="stable")[: self.n_features])


class Leading(Reducer):
    """Keep the first `n_components` outputs of `PCA(residual=True)`, and never its residual."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {"n_components": [COUNT]}

    def __init__(self, n_components: int = 50) -> None:
        self.n_components = n_components

    def freeze(self, X: Array, y: Array) -> Take:
        return Take(np.arange(max(1, min(self.n_components, X.shape[1] - 1))))
