"""A trained model: read cases with it, save it and load it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from overread.answers import NEIGHBOURS, Answers, Confirmed
from overread.arrays import Array
from overread.cases import Case, Value, sift
from overread.errors import Rejected, UnreadableModel
from overread.frozen import predictors as _predictors  # noqa: F401  (loading needs their kinds)
from overread.frozen.atlas import Atlas
from overread.frozen.steps import Step
from overread.frozen.storage import HOLDS_CASES, Part, dump_part, load_part
from overread.measuring import measure
from overread.modality import Modality, Options, find_modality
from overread.results import Reading, Summary
from overread.tables.columns import Columns

Input = str | Path | Case | Mapping[str, Value]


@dataclass(frozen=True, eq=False)
class Model(Part):
    """Blocks or a row -> `view` -> `projector` -> features -> `head` -> probabilities.

    `labels` and `sources` belong to the cases of `atlas`, and `cuts` to the classes.
    """

    kind = "model"
    description: dict[str, Any]
    columns: Columns | None
    block_keys: dict[str, str]
    view: str
    projector: Step
    head: Step
    cuts: Array
    atlas: Atlas
    labels: Array = field(metadata=HOLDS_CASES)
    sources: tuple[str, ...] = field(metadata=HOLDS_CASES)

    @cached_property
    def summary(self) -> Summary:
        return Summary.model_validate(self.description)

    @property
    def modality(self) -> Modality:
        return find_modality(self.summary.modality)

    @cached_property
    def options(self) -> Options:
        return self.modality.parse_options(self.summary.options)

    def project(self, blocks: Mapping[str, Array]) -> Array:
        """One measured case's features, as a matrix of one row."""
        if not self.block_keys.items() <= self.modality.block_keys(self.options).items():
            raise UnreadableModel("This release measures differently from the model's. Train the model again.")
        return self.projector(self.modality.measurer.view(self.view, {k: v[None] for k, v in blocks.items()}))

    def answer(self, X: Array, threshold: float | None = None) -> Answers:
        """Judge projected features or, for a table model, encoded rows."""
        threshold = self.summary.threshold if threshold is None else threshold
        features = self.projector(X) if self.columns else X
        probabilities = self.head(features)
        neighbours, similarities = self.atlas.nearest(features, NEIGHBOURS)
        reasons = {
            int(row): f"Its similarity to the nearest confirmed case is {similarities[row, 0]:.3g}, "
            f"below the threshold of {threshold:.3g}."
            for row in np.flatnonzero(similarities[:, 0] < threshold)
        }
        if self.columns:
            reasons |= self.columns.doubts(X)
        plausible = (probabilities >= self.cuts) | (probabilities == probabilities.max(axis=1, keepdims=True))
        plausible[list(reasons)] = True
        return Answers(probabilities, plausible, neighbours, similarities, reasons)

    def read(self, *inputs: Input, threshold: float | None = None) -> list[Reading]:
        """A reading for each file, case or row, in order. Bad input gives a rejected reading."""
        entries = list(self._entries(inputs))
        X, rejected = self.columns.encode(entries) if self.columns else self._measure(entries)
        findings: Iterator[dict[str, Any]] = iter(())
        if len(X):
            imputed = self.columns.imputed(X) if self.columns else None
            findings = self.answer(X, threshold).findings(self.summary.classes, self._confirmed, imputed)
        return [
            rejected[place].reading
            if place in rejected
            else Reading(source=entry.source, status="done", **next(findings))
            for place, entry in enumerate(entries)
        ]

    def _confirmed(self, position: int) -> Confirmed:
        source = self.sources[position] if self.sources else str(position + 1)
        return Confirmed(None, source, self.summary.classes[self.labels[position]])

    def _entries(self, inputs: Iterable[Input]) -> Iterator[Case | Rejected]:
        from overread.gathering import cases_to_read  # services that only answer never parse a file

        for number, given in enumerate(inputs, 1):
            if isinstance(given, str | Path):
                yield from cases_to_read(self.modality, given, self.summary.id_column)
            else:
                yield given if isinstance(given, Case) else Case(str(number), measurements=given)

    def _measure(self, entries: Sequence[Case | Rejected]) -> tuple[Array, dict[int, Rejected]]:
        measured, rejected = sift(entries, lambda case: measure(self.summary.modality, case, self.summary.options))
        return np.array([self.project(each.blocks)[0] for each in measured]), rejected

    def to_bytes(self) -> bytes:
        return dump_part(self)

    def save(self, path: str | Path) -> None:
        Path(path).write_bytes(self.to_bytes())


def load(source: str | Path | bytes) -> Model:
    """Open a model from a file's path or its content."""
    model: Model = load_part(source if isinstance(source, bytes) else Path(source).read_bytes())
    return model
