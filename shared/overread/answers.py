"""A model's answers as packed arrays, and how they become the fields of readings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from overread.arrays import Array

NEIGHBOURS = 5


class Confirmed(NamedTuple):
    """A case that a model was trained on."""

    case: str | None
    source: str
    label: str


@dataclass(frozen=True)
class Answers:
    """One row for each case read. `neighbours` are positions among the model's cases.

    `reasons` says, by row, why a case is unknown.
    """

    probabilities: Array
    plausible: Array
    neighbours: Array
    similarities: Array
    reasons: Mapping[int, str]

    def findings(
        self,
        classes: Sequence[str],
        confirmed: Callable[[int], Confirmed],
        imputed: Sequence[list[str]] | None = None,
    ) -> Iterator[dict[str, Any]]:
        """For each case, the fields of its reading as plain JSON values."""
        rankings = np.argsort(-self.probabilities, axis=1, kind="stable")
        arrays = (rankings, self.probabilities, self.plausible, self.neighbours, self.similarities.round(6))
        rows = zip(*(array.tolist() for array in arrays), strict=True)
        for row, (ranking, probabilities, plausible, neighbours, similarities) in enumerate(rows):
            yield {
                "candidates": [{"label": classes[c], "probability": probabilities[c]} for c in ranking],
                "plausible": [classes[c] for c in ranking if plausible[c]],
                "unknown": row in self.reasons,
                "reason": self.reasons.get(row),
                "similarity": similarities[0],
                "neighbours": [
                    {**confirmed(position)._asdict(), "similarity": similarity}
                    for position, similarity in zip(neighbours, similarities, strict=True)
                ],
                "imputed": imputed[row] if imputed else [],
            }
