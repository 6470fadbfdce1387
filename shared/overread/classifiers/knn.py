"""Nearest neighbours."""

from typing import Any, ClassVar

import numpy as np

from overread.arrays import Array
from overread.classifiers.base import Classifier
from overread.classifiers.scatter import whitener
from overread.constraints import COUNT, SHARE, one_of
from overread.frozen.predictors import Neighbours
from overread.frozen.steps import Affine, Chain, Step

_FLOOR = 0.1  # of the cohort's spread, so that an exact match does not score infinity


class KNN(Classifier):
    """Rank each class by the mean distance to its `k` nearest cases.

    With k=1 this is the nearest-neighbour rule. Unlike a vote, it orders every class, and a class
    of one case can win. `distance="mahalanobis"` uses the within-class covariance, shrunk by
    `shrinkage` (estimated when None).
    """

    kind = "knn"
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "k": [COUNT],
        "distance": [one_of("euclidean", "mahalanobis")],
        "shrinkage": [SHARE, None],
    }

    def __init__(self, k: int = 1, distance: str = "euclidean", shrinkage: float | None = None) -> None:
        self.k = k
        self.distance = distance
        self.shrinkage = shrinkage

    def freeze(self, X: Array, y: Array) -> Step:
        steps: list[Step] = []
        if self.distance == "mahalanobis":
            steps.append(Affine(whitener(X, y, self.shrinkage), np.zeros(X.shape[1])))
            X = steps[0](X)
        bounds = np.concatenate([[0], np.bincount(y).cumsum()])
        floor = _FLOOR * (float(np.sqrt(X.var(axis=0).sum())) or 1.0)
        return Chain((*steps, Neighbours(X[np.argsort(y, kind="stable")], bounds, int(self.k), floor)))
