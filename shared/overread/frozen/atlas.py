"""The confirmed cases in feature space: which are nearest, and how near."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from overread.arrays import Array, squared_distances, squared_norms
from overread.frozen.storage import HOLDS_CASES, Part

_TILT = 1e-13  # some hundreds of roundings


@dataclass(frozen=True, eq=False)
class Atlas(Part):
    """Similarity is 1 for the same case, and 1/2 at `scale`, the typical distance between two cases."""

    kind = "atlas"
    features: Array = field(metadata=HOLDS_CASES)
    scale: float

    @classmethod
    def of(cls, features: Array) -> "Atlas":
        # The mean squared distance over all pairs is twice the total variance.
        return cls(features, float(np.sqrt(2 * features.var(axis=0, ddof=1).sum())) or 1.0)

    def between(self, some: Array, others: Array) -> Iterator[Array]:
        """The table of similarities between two sets of features, a few rows at a time."""
        return (self._similarity(squares) for squares in squared_distances(some, others))

    def _similarity(self, squares: Array) -> Array:
        return np.asarray(np.exp2(-squares / self.scale**2))

    def nearest(self, features: Array, count: int) -> tuple[Array, Array]:
        """Positions of the nearest cases, nearest first, and their similarities."""
        count = min(count, len(self.features))
        positions, similarities = [], []
        norms, tilt = self._norms_and_tilt
        for squares in squared_distances(features, self.features, norms):
            squares += tilt
            rows, near = np.arange(len(squares))[:, None], squares.argpartition(count - 1, axis=1)[:, :count]
            near = near[rows, np.lexsort((near, squares[rows, near]))]
            positions.append(near)
            similarities.append(self._similarity(np.maximum(squares[rows, near] - tilt[near].astype(squares.dtype), 0)))
        return np.concatenate(positions), np.concatenate(similarities)

    @cached_property
    def _norms_and_tilt(self) -> tuple[Array, Array]:
        """Of two equal cases the earlier is nearer. Rounding would decide otherwise, and that depends on the batch."""
        return squared_norms(self.features), np.arange(len(self.features)) * (_TILT * self.scale**2)
