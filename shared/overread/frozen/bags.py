"""A case that is a bag of parts, such as a photo's vessel segments, summed up by its parts' votes."""

from dataclasses import dataclass

import numpy as np

from overread.arrays import Array, log_softmax
from overread.frozen.steps import Step


def parts_of(X: Array, width: int, group: int) -> tuple[Array, Array]:
    """The numbers of one group's parts, and the row of `X` that each came from.

    A row holds parts of `width` numbers, of which the first is the group. Unused places are NaN.
    """
    parts = X.reshape(len(X), -1, width)
    cases, places = np.nonzero(parts[:, :, 0] == group)
    return parts[cases, places, 1:].astype(float), cases


@dataclass(frozen=True, eq=False)
class Votes(Step):
    """For each group, the mean of its parts' class probabilities, then the log of one more than their number.

    A group has its own scorer, or None. A case with no part in a group has NaN for its probabilities.
    """

    kind = "votes"
    width: int
    classes: int
    scorers: tuple[Step | None, ...]

    def __call__(self, X: Array) -> Array:
        votes = np.full((len(X), len(self.scorers), self.classes + 1), np.nan)
        for group, scorer in enumerate(self.scorers):
            parts, cases = parts_of(X, self.width, group)
            votes[:, group, -1] = np.log1p(np.bincount(cases, minlength=len(X)))
            if scorer and len(parts):
                voters, starts, counts = np.unique(cases, return_index=True, return_counts=True)
                votes[voters, group, :-1] = (
                    np.add.reduceat(np.exp(log_softmax(scorer(parts))), starts) / counts[:, None]
                )
        return votes.reshape(len(X), -1)


@dataclass(frozen=True, eq=False)
class Peak(Step):
    """A row holds patches of `len(weights)` numbers. The output is the soft maximum of their scores, centred."""

    kind = "peak"
    weights: Array
    sharpness: float
    centre: float
    gain: float

    def __call__(self, X: Array) -> Array:
        peaks = np.logaddexp.reduce(self.scores(X), axis=1, keepdims=True) / self.sharpness
        return np.asarray((peaks - self.centre) * self.gain)

    def scores(self, X: Array) -> Array:
        return np.asarray(self.sharpness * (X.reshape(len(X), -1, len(self.weights)) @ self.weights), float)
