"""A model's answers as packed arrays, and how they become the fields of readings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from overread.arrays import Array
from overread.results import Summary

NEIGHBOURS = 5


class Confirmed(NamedTuple):
    """A case that a model was trained on."""

    case: str | None
    source: str
    label: str


@dataclass(frozen=True)
class Answers:
    """Matrices with a row for each case read, and no columns where they do not apply.

    `neighbours` are positions among the model's cases, if it has kept them. `operating_points` holds whether the case
    is flagged, the sensitivity and the specificity. `reasons` says, by row, why a case is unknown.
    """

    probabilities: Array
    plausible: Array
    neighbours: Array
    similarities: Array
    contributions: Array
    standings: Array
    operating_points: Array
    subgroups: Array
    reasons: Mapping[int, str]

    def doubting(self, reasons: Mapping[int, str]) -> "Answers":
        """With these rows unknown too. An unknown case rules no class out, and is not cleared."""
        if not reasons:
            return self
        plausible, points = self.plausible.copy(), self.operating_points.copy()
        plausible[list(reasons)] = points[list(reasons), :1] = True
        return replace(self, plausible=plausible, operating_points=points, reasons={**reasons, **self.reasons})

    def findings(
        self,
        summary: Summary,
        variables: Sequence[str],
        confirmed: Callable[[int], Confirmed],
        imputed: Sequence[list[str]] | None,
        warnings: list[str],
    ) -> Iterator[dict[str, Any]]:
        """For each case, the fields of its reading as plain JSON values."""
        classes, graded = summary.classes, bool(summary.validation.or_worse)
        flags = (
            f"{summary.positive} or worse"
            if graded and summary.positive not in (classes[0], classes[-1])
            else summary.positive
        )
        rankings = (-self.probabilities).argsort(kind="stable").tolist()
        probabilities, plausible = self.probabilities.tolist(), self.plausible.tolist()
        neighbours, similarities = self.neighbours.astype(int).tolist(), self.similarities.round(6).tolist()
        largest = (-np.abs(self.contributions)).argsort(kind="stable").tolist()
        contributions, points = (self.contributions.round(4) + 0.0).tolist(), self.operating_points.tolist()
        standings = [[None if share != share else share for share in row] for row in self.standings.round(3).tolist()]
        for row, (ranking, gate) in enumerate(zip(rankings, self.subgroups.tolist(), strict=True)):
            yield {
                "candidates": [{"label": classes[c], "probability": probabilities[row][c]} for c in ranking],
                "plausible": [classes[c] for c in ranking if plausible[row][c]],
                "or_worse": {n: min(sum(probabilities[row][c:]), 1) for c, n in enumerate(classes) if c}
                if graded
                else {},
                "unknown": row in self.reasons,
                "reason": self.reasons.get(row),
                "similarity": similarities[row][0],
                "neighbours": [
                    {"case": case, "source": source, "label": label, "similarity": near}
                    for (case, source, label), near in zip(
                        map(confirmed, neighbours[row]), similarities[row], strict=False
                    )
                ],
                "contributions": {variables[index]: contributions[row][index] for index in largest[row]},
                "standing": {"among_that_class": standings[row][0], "among_other_classes": standings[row][1]},
                "operating_point": _operating_point(flags, *points[row]) if points[row] else None,
                "subgroup": {"number": gate.index(max(gate)) + 1, "probability": max(gate)} if gate else None,
                "imputed": imputed[row] if imputed else [],
                "warnings": warnings,
            }


def _operating_point(label: str | None, flagged: float, sensitivity: float, specificity: float) -> dict[str, Any]:
    rates = {"sensitivity": round(sensitivity, 4), "specificity": round(specificity, 4)}
    return {"label": label, "flagged": bool(flagged), **rates}
