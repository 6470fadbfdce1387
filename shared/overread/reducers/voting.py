"""Classify a case's parts one by one, and let their votes be the case's features."""

from typing import Any, ClassVar

from overread.arrays import Array
from overread.classifiers import LDA
from overread.frozen.bags import Votes, parts_of
from overread.frozen.steps import Chain, Step
from overread.reducers.base import Reducer, reduce_cases
from overread.reducers.encoder import Encoder


def part_scorer(parts: Array, y: Array, reducer: Reducer | None) -> Chain:
    """Scale, reduce and classify parts, each of which carries its case's class."""
    encoder = Encoder(logs=True).freeze(parts, y)
    step, X, kept_y = reduce_cases(reducer, encoder(parts), y)
    return Chain((encoder, *step.steps, LDA().freeze(X, kept_y)))


class PartVotes(Reducer):
    """The vessel paper's model: each of `groups` groups of parts gets its own features and classifier.

    Rows are bags as `parts_of` describes. A group that lacks parts of some class does not vote.
    """

    needs_labels = takes_missing = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {"width": [int], "groups": [int], "reducer": [Reducer, None]}

    def __init__(self, width: int, groups: int, reducer: Reducer | None = None) -> None:
        self.width = width
        self.groups = groups
        self.reducer = reducer

    def freeze(self, X: Array, y: Array) -> Step:
        classes, scorers = int(y.max()) + 1, []
        for group in range(self.groups):
            parts, cases = parts_of(X, self.width, group)
            scorers.append(part_scorer(parts, y[cases], self.reducer) if len(set(y[cases])) == classes else None)
        votes = Votes(self.width, classes, tuple(scorers))
        return Chain((votes, Encoder().freeze(votes(X), y)))
