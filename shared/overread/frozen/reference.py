"""What the held-out probabilities looked like, against which a new case is placed."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from overread.arrays import Array
from overread.frozen.storage import Part

_LEVELS = np.linspace(0, 1, 501)
_FAIR_CHANCE = 0.1


@dataclass(frozen=True, eq=False)
class Reference(Part):
    """`cuts[c]` is the least probability at which class c is plausible.

    `quantiles[c]` holds those of c's probability among its own cases, then among the others; NaN without any.
    For ordered classes, `or_worse` holds the same for the positive class and all above it, taken together.
    """

    kind = "reference"
    cuts: Array
    quantiles: Array
    or_worse: Array | None = None

    @classmethod
    def of(cls, probabilities: Array, y: Array, groups: Array, coverage: float) -> "Reference":
        """Class-conditional conformal cuts. A class with too few patients shares the cut of all cases."""

        def cut(members: Array, otherwise: float, caution: float) -> float:
            patients = len(np.unique(groups[members]))
            missed = (patients + 1) * (1 - coverage) + 1e-9
            missed = int(missed - caution * np.sqrt(missed * coverage)) or int(missed >= 1)
            if missed < 1:
                return otherwise
            return float(np.sort(of_truth[members])[(missed - 1) * members.sum() // patients])

        of_truth, classes = probabilities[np.arange(len(y)), y], range(probabilities.shape[1])
        # Pooling guarantees nothing for each class, so that cut lies a standard error lower.
        pooled = cut(np.ones(len(y), bool), 0.0, caution=1)
        return cls(
            np.array([cut(y == c, pooled, caution=0) for c in classes]),
            np.array([_quantiles(probabilities[:, c], y == c) for c in classes]),
        )

    def with_cut(self, probabilities: Array, y: Array, grade: int) -> "Reference":
        return replace(self, or_worse=_quantiles(probabilities[:, grade:].sum(axis=1), y >= grade))

    def plausible(self, probabilities: Array) -> Array:
        """A case that passes no cut is a doubtful one, and keeps each class with a fair chance.

        The likeliest class always stays, except among two: there the cuts are meant to rule the
        common class out before it has fallen behind the rare one.
        """
        held = probabilities >= self.cuts
        passes = held.any(axis=1, keepdims=True)
        if len(self.cuts) == 2 and np.count_nonzero(passes) == len(held):
            return np.asarray(held)
        likeliest = probabilities == probabilities.max(axis=1, keepdims=True)
        held = np.where(passes, held, likeliest | (probabilities >= _FAIR_CHANCE))
        return np.asarray(held | likeliest if len(self.cuts) > 2 else held)

    def standing(self, probabilities: Array, labels: Array) -> Array:
        """(cases, 2) shares of each label's own and of the other held-out cases that got less for it."""
        return np.array([
            [bisect_left(side, given[label]) / len(side) if side else np.nan for side in self._sides[label]]
            for given, label in zip(probabilities.tolist(), labels.tolist(), strict=True)
        ]).reshape(-1, 2)  # fmt: skip

    @cached_property
    def _sides(self) -> list[list[list[float]]]:
        return [[side[~np.isnan(side)].tolist() for side in sides] for sides in self.quantiles]

    def operating_point(self, label: int, sensitivity: float) -> tuple[float, float, float]:
        """The highest cut that reaches a sensitivity, with the sensitivity and specificity that it had."""
        own, others = self.quantiles[label] if self.or_worse is None else self.or_worse
        cut = own[int((1 - sensitivity) * (len(own) - 1) + 1e-9)]
        return float(cut), float((own >= cut).mean()), float((others < cut).mean())


def _quantiles(values: Array, own: Array) -> Array:
    sides = (values[own], values[~own])
    return np.array([np.quantile(side, _LEVELS, method="lower") if len(side) else _LEVELS * np.nan for side in sides])
