"""An atlas for a model that has left its cases behind: the means of crowds of patients (microaggregation)."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from overread.arrays import Array, squared_distances
from overread.frozen.atlas import Atlas

LEAST_PATIENTS = 5

_TIGHT = 0.02  # of the squared distance at which a case is unknown: splitting such a crowd would change little


@dataclass(frozen=True, eq=False)
class Crowds(Atlas):
    """`features` are the crowds' means, and `spreads` their members' mean squared distances from them.

    The squared distance from a mean, plus the spread, is the mean squared distance from the members, and no less than
    that from the nearest. So a similarity is never higher than the atlas's, and what was unknown stays unknown.
    `counts` gives the cases of each class.
    """

    kind = "crowds"
    features: Array = field()
    scale: float
    spreads: Array
    counts: Array

    @classmethod
    def gathered(cls, atlas: Atlas, patients: Array, labels: Array, threshold: float) -> "Crowds":
        X = np.asarray(atlas.features, float)
        tight = _TIGHT * atlas.scale**2 * min(1, -np.log2(max(threshold, 1e-9)))
        crowds = [X[members] for members in _split(X, patients, tight)]
        means = np.array([crowd.mean(axis=0) for crowd in crowds])
        return cls(means, atlas.scale, np.array([crowd.var(axis=0).sum() for crowd in crowds]), np.bincount(labels))

    def nearest(self, features: Array, count: int) -> tuple[Array, Array]:
        """No positions, and one similarity."""
        least = [(squares + self.spreads).min(axis=1) for squares in squared_distances(features, self.features)]
        return np.empty((len(features), 0), int), self._similarity(np.concatenate(least))[:, None]


def _split(X: Array, patients: Array, tight: float) -> Iterator[Array]:
    """Cut each crowd across its longest axis, where that leaves the least variance, while both sides have enough."""
    pending = [np.arange(len(X))]
    while pending:
        members = pending.pop()
        centred = X[members] - X[members].mean(axis=0)
        if len(members) < 2 * LEAST_PATIENTS or np.square(centred).sum() <= tight * len(members):
            yield members
            continue
        along = _along_longest_axis(centred)
        members, along = members[order := np.argsort(along, kind="stable")], along[order]
        before = np.arange(1, len(members))
        enough = (before >= _cases_needed(patients[members])) & (before[::-1] >= _cases_needed(patients[members[::-1]]))
        if not enough.any():
            yield members
            continue
        cut = before[np.argmax(np.where(enough, np.cumsum(along)[:-1] ** 2 / before / before[::-1], -1))]
        pending += [members[:cut], members[cut:]]


def _along_longest_axis(centred: Array) -> Array:
    """By a few rounds of power iteration, from the farthest member."""
    axis = centred[np.square(centred).sum(axis=1).argmax()]
    for _ in range(8):
        axis = (centred @ axis) @ centred
        axis /= np.linalg.norm(axis) or 1
    return np.asarray(centred @ axis)


def _cases_needed(patients: Array) -> int:
    """How many cases, from the first on, hold enough patients."""
    firsts = np.sort(np.unique(patients, return_index=True)[1])
    return int(firsts[LEAST_PATIENTS - 1]) + 1 if len(firsts) >= LEAST_PATIENTS else len(patients)
