"""The confirmed cases in feature space: which are nearest, and how near."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from overread.arrays import Array, squared_distances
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
        # Of two equal cases the earlier is nearer. Rounding would decide otherwise, and that depends on the batch.
        tilt = np.arange(len(self.features)) * (_TILT * self.scale**2)
        for squares in squared_distances(features, self.features):
            squares += tilt
            near = np.argpartition(squares, count - 1, axis=1)[:, :count]
            near_squares = np.take_along_axis(squares, near, axis=1)
            order = np.lexsort((near, near_squares))
            positions.append(np.take_along_axis(near, order, axis=1))
            level = np.take_along_axis(near_squares, order, axis=1) - tilt[positions[-1]].astype(squares.dtype)
            similarities.append(self._similarity(np.maximum(level, 0)))
        return np.vstack(positions), np.vstack(similarities)
