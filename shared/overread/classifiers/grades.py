"""A classifier for ordered classes."""

from typing import Any, ClassVar

import numpy as np

from overread.arrays import Array
from overread.classifiers.base import Classifier
from overread.constraints import POSITIVE
from overread.frozen.steps import Affine


class Grades(Classifier):
    """One axis of severity: ridge regression of the class's number, then linear discriminants along it.

    All classes share the axis, so a rare grade borrows from the others. The discriminants are fitted to
    leave-one-out predictions, since the fitted ones lie too close to the truth. `ridge` is in total variances.
    With `second_opinion` the last column is another estimate of the centred grade, and the axis is their mean.
    """

    kind = "lda"
    _parameter_constraints: ClassVar[dict[str, Any]] = {"ridge": [POSITIVE], "second_opinion": ["boolean"]}

    def __init__(self, ridge: float = 1.0, second_opinion: bool = False) -> None:
        self.ridge = ridge
        self.second_opinion = second_opinion

    def freeze(self, X: Array, y: Array) -> Affine:
        centre, grades = X.mean(axis=0), y - y.mean()
        centred = (X - centre)[:, : -1 if self.second_opinion else None]
        penalty = self.ridge * (centred.var(axis=0).sum() or 1.0) * np.eye(centred.shape[1])
        solver = np.linalg.solve(centred.T @ centred + penalty, centred.T)
        axis, leverage = solver @ grades, np.einsum("ij,ji->i", centred, solver) + 1 / len(y)
        severity = grades - (grades - centred @ axis) / np.maximum(1 - leverage, 1e-6)
        if self.second_opinion:
            axis, severity = np.append(axis, 1) / 2, (severity + X[:, -1] - centre[-1]) / 2
        # A line through the classes' means keeps them in order, and takes no more from a few cases than they show.
        rise = max(severity @ grades / (grades @ grades), 1e-3)
        means, spread = rise * (np.arange(y.max() + 1) - y.mean()), np.var(severity - rise * grades) + 1e-9
        weights = np.outer(axis, means / spread)
        return Affine(weights, np.log(np.bincount(y) / len(y)) - means**2 / (2 * spread) - centre @ weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on classes that have no order
        return tags
