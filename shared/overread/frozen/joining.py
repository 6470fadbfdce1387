"""Steps that put measurements of different kinds on one footing."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from overread.arrays import Array
from overread.frozen.steps import Step


@dataclass(frozen=True, eq=False)
class SideBySide(Step):
    """Step n takes the columns `bounds[n]:bounds[n + 1]`, and their outputs are joined."""

    kind = "side by side"
    bounds: Array
    steps: tuple[Step, ...]

    def __call__(self, X: Array) -> Array:
        return np.hstack(self.each(X))

    def each(self, X: Array) -> list[Array]:
        return [step(X[:, start:stop]) for step, (start, stop) in zip(self.steps, pairwise(self.bounds), strict=True)]


@dataclass(frozen=True, eq=False)
class Rescale(Step):
    """Each row in its own direction, at one length."""

    kind = "rescale"
    length: float

    def __call__(self, X: Array) -> Array:
        return np.asarray(X * (self.length / np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1e-12)))
