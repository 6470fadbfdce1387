"""Frozen predictors: steps that end in one score for each class, higher for likelier."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from overread.arrays import Array, log_softmax, squared_distances
from overread.frozen.steps import Step
from overread.frozen.storage import HOLDS_CASES


def both_sides(scores: Array) -> Array:
    """Turn the single column that separates two classes into one column for each."""
    return np.hstack([-scores, scores]) / 2 if scores.shape[1] == 1 else scores


@dataclass(frozen=True, eq=False)
class Kernel(Step):
    """Weighted Gaussian kernels around support vectors."""

    kind = "kernel"
    vectors: Array = field(metadata=HOLDS_CASES)
    gamma: float
    weights: Array
    offsets: Array

    def __call__(self, X: Array) -> Array:
        parts = [np.exp(-self.gamma * d) @ self.weights for d in squared_distances(X, self.vectors)]
        return both_sides(np.vstack(parts) + self.offsets)


@dataclass(frozen=True, eq=False)
class Neighbours(Step):
    """Minus the log of the mean distance to each class's `k` nearest cases, plus `floor`.

    Class c holds `cases[bounds[c]:bounds[c + 1]]`.
    """

    kind = "neighbours"
    cases: Array = field(metadata=HOLDS_CASES)
    bounds: Array
    k: int
    floor: float

    def __call__(self, X: Array) -> Array:
        means = [
            np.column_stack([self._mean(squares[:, start:stop]) for start, stop in pairwise(self.bounds)])
            for squares in squared_distances(X, self.cases)
        ]
        return np.asarray(-np.log(np.vstack(means) + self.floor))

    def _mean(self, squares: Array) -> Array:
        k = min(self.k, squares.shape[1])
        return np.asarray(np.sqrt(np.partition(squares, k - 1, axis=1)[:, :k]).mean(axis=1))


@dataclass(frozen=True, eq=False)
class Planes(Step):
    """A tree of planes for each class. The last plane that a case meets gives its score.

    `children[plane]` holds the next plane on the negative and on the positive side, or -1.
    """

    kind = "planes"
    weights: Array
    offsets: Array
    children: Array
    roots: Array

    def __call__(self, X: Array) -> Array:
        margins = X @ self.weights + self.offsets
        planes = np.tile(self.roots, (len(X), 1))
        while True:
            scores = np.take_along_axis(margins, planes, axis=1)
            following = self.children[planes, (scores > 0).astype(int)]
            if (following < 0).all():
                return both_sides(scores)
            planes = np.where(following < 0, planes, following)


@dataclass(frozen=True, eq=False)
class Mixture(Step):
    """log P(class | x) = log sum over experts e of gate(e | x) * expert_e(class | x).

    `gate` is (inputs + 1, experts) and `experts` is (inputs + 1, experts, classes); the last row
    of each is the intercept. `ridge` and `pooling` are the fit's penalties on each row, which its intervals need.
    """

    kind = "mixture"
    gate: Array
    experts: Array
    ridge: Array
    pooling: Array

    def __call__(self, X: Array) -> Array:
        experts = log_softmax(np.tensordot(X, self.experts[:-1], 1) + self.experts[-1])
        return np.asarray(np.logaddexp.reduce(self.log_gate(X)[:, :, None] + experts, axis=1))

    def log_gate(self, X: Array) -> Array:
        return log_softmax(X @ self.gate[:-1] + self.gate[-1])


@dataclass(frozen=True, eq=False)
class Calibration(Step):
    """Scores to probabilities: a softmax, after which each class hands its share `doubts` to the others."""

    kind = "calibration"
    slope: float
    offsets: Array
    doubts: Array

    def __call__(self, X: Array) -> Array:
        return self.probabilities(self.logits(X))

    def logits(self, scores: Array) -> Array:
        return np.asarray(self.slope * scores + self.offsets)

    def probabilities(self, logits: Array) -> Array:
        sure = np.exp(log_softmax(logits))
        handed = sure * self.doubts
        return np.asarray(sure - handed + (handed.sum(axis=1, keepdims=True) - handed) / (len(self.doubts) - 1))
