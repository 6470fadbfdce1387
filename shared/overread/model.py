"""A trained model: read cases with it, save it and load it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from overread.abilities import Conditioned
from overread.answers import NEIGHBOURS, Answers, Confirmed
from overread.arrays import Array
from overread.cases import Case, Value, sift
from overread.cohort.covariates import covariates_of
from overread.errors import Rejected, UnreadableModel, WrongCall
from overread.explain.attribution import contributions
from overread.frozen.atlas import Atlas
from overread.frozen.crowds import Crowds
from overread.frozen.guard import Guard
from overread.frozen.predictors import Calibration, Mixture
from overread.frozen.reference import Reference
from overread.frozen.steps import Chain, Encode, Step
from overread.frozen.storage import HOLDS_CASES, Part, dump_part, load_part
from overread.gathering import cases_to_read
from overread.learned.views import view_of
from overread.measuring import measure, named_scalars
from overread.modality import Modality, Options, find_modality
from overread.plan import Judging, checked
from overread.results import Evidence, Reading, Summary
from overread.study import Study
from overread.tables.columns import Columns
from overread.tables.shifts import Shift, find_shifts, shift_doubts

Input = str | Path | Case | Mapping[str, Value]

MOST_CONTRIBUTIONS = 50

_NOTHING_ASKED = vars(Judging())


@dataclass(frozen=True, eq=False)
class Model(Part):
    """Blocks or a row -> `view` -> `projector` -> features -> `scorer` -> `calibration` -> probabilities.

    `variables` describes the view's numbers if they have names, and `reliance` gives each one's share
    of the model's answers. `labels` and `sources` belong to the cases of `atlas`. Reading needs no `study`.
    `covariates` are the facts about a case that follow its view's numbers, for the projector to regress out.
    `conditions` are those under which its cases were taken, such as their scale, and which a new one must match.
    A `guard` also judges what is unknown. With learned measurements, `beside` describes the classic ones.
    """

    kind = "model"
    description: dict[str, Any]
    block_keys: dict[str, str]
    view: str
    variables: Columns | None
    reliance: Array
    projector: Step
    scorer: Chain
    calibration: Calibration
    reference: Reference
    atlas: Atlas
    labels: Array = field(metadata=HOLDS_CASES)
    sources: tuple[str, ...] = field(metadata=HOLDS_CASES)
    study: Study | None
    covariates: Columns | None = None
    conditions: dict[str, Any] = field(default_factory=dict)
    guard: Guard | None = None
    beside: Columns | None = None

    @cached_property
    def summary(self) -> Summary:
        return Summary.model_validate(self.description)

    @property
    def modality(self) -> Modality:
        return find_modality(self.summary.modality)

    @cached_property
    def columns(self) -> Columns | None:
        """The variables, if the model reads rows."""
        return self.variables if self.modality.takes_rows else None

    @cached_property
    def options(self) -> Options:
        return self.modality.parse_options(self.summary.options)

    @cached_property
    def positive(self) -> int | None:
        return None if self.summary.positive is None else self.summary.classes.index(self.summary.positive)

    @cached_property
    def outdated_blocks(self) -> list[str]:
        """Those that this release measures differently."""
        current = self.modality.block_keys(self.options)
        return [name for name, key in self.block_keys.items() if current.get(name) != key]

    @property
    def whole_study(self) -> Study:
        if self.study is None:
            raise WrongCall("This file holds only the model's weights. Ask the gateway for its report or export.")
        return self.study

    def read(self, *inputs: Input, **judging: float | None) -> list[Reading]:
        """A reading for each file, case or row, in order. Bad input gives a rejected reading.

        Keywords are `threshold`, `sensitivity` and `prevalence`.
        """
        asked = self.judging(checked(Judging, **judging))
        entries = list(self._entries(inputs))
        X, rejected = self.inputs(entries)
        shifts = find_shifts(self.columns, entries) if self.columns else ()
        findings = self.findings(X, self.answer(X, asked), self._confirmed, shifts) if len(X) else iter(())
        return [
            rejected[place].reading
            if place in rejected
            else Reading(source=entry.source, status="done", **next(findings))
            for place, entry in enumerate(entries)
        ]

    def explain(self, case: Input) -> Evidence:
        """Each variable's value and contribution, and the modality's pictures, for one case."""
        from overread.explain.evidence import evidence

        first = next(self._entries([case]))
        if isinstance(first, Rejected):
            raise first
        if self.columns:
            return evidence(self, first, {})
        measured = measure(self.summary.modality, first, self.summary.options)
        return evidence(self, first, measured.blocks, arrays=measured.arrays)

    def save(self, path: str | Path) -> None:
        Path(path).write_bytes(dump_part(self))

    def inputs(
        self, entries: Sequence[Case | Rejected], blocks: Iterable[Mapping[str, Array]] = ()
    ) -> tuple[Array, dict[int, Rejected]]:
        """What `answer` takes, and by their place the rejections. Files are measured unless `blocks` are given."""
        if self.columns:
            return self.columns.encode(entries)
        given = iter(blocks)

        def row(case: Case) -> Array:
            its = next(given, None) or measure(self.summary.modality, case, self.summary.options).blocks
            return np.asarray(self.project(its, case)[0])

        rows, rejected = sift(entries, row)
        return np.array(rows), rejected

    def viewed(self, blocks: Mapping[str, Array], case: Case) -> Array:
        """One measured case's view, as a matrix of one row."""
        if self.outdated_blocks:
            raise UnreadableModel(
                "This release measures differently from the model's. Train the model again, as `overread upgrade` does."
            )
        measurer = self.modality.measurer
        if isinstance(measurer, Conditioned) and (mismatch := measurer.mismatch(self.conditions, blocks)):
            raise case.rejection("does-not-match", mismatch)
        X = view_of(self.modality, self.view, {name: block[None] for name, block in blocks.items()})
        if not X.size:
            cause = f"the model reads {self.view}, which cannot be measured in this kind of file."
            raise case.rejection("missing-measurement", f"{cause} Give the kind that it was trained on.")
        if self.covariates:
            return np.hstack(
                [X, covariates_of(self.covariates, case, named_scalars(self.modality, blocks))], dtype=X.dtype
            )
        return X

    def project(self, blocks: Mapping[str, Array], case: Case) -> Array:
        """What `answer` takes. Named variables stay as they are, for it to check. The guard's answer follows."""
        X = self.viewed(blocks, case)
        X = X if self.variables else self.projector(X)
        return np.hstack([X, self.guard(blocks[self.guard.block][None])]) if self.guard else X

    @cached_property
    def width(self) -> int:
        """How many numbers `answer` takes for each case."""
        return (len(self.variables.names) if self.variables else self.atlas.features.shape[1]) + bool(self.guard)

    def logits(self, features: Array) -> Array:
        return self.calibration.logits(self.scorer(features))

    def judging(self, asked: Judging) -> Judging:
        """What a reading asks for, completed by the model's own settings."""
        return self._usual_judging if vars(asked) == _NOTHING_ASKED else self._completed(asked)

    @cached_property
    def _usual_judging(self) -> Judging:
        return self._completed(Judging())

    def _completed(self, asked: Judging) -> Judging:
        own = {"sensitivity": self.options.sensitivity, "prevalence": self.options.prevalence}
        whole = Judging(**(own | {"threshold": self.summary.threshold} | asked.model_dump(exclude_none=True)))
        if (whole.sensitivity or whole.prevalence) and self.positive is None:
            raise WrongCall("A target sensitivity or a prevalence needs a model that has a positive class.")
        if whole.sensitivity and np.isnan(self.reference.quantiles[self.positive]).any():
            raise WrongCall("A target sensitivity needs a model whose positive class could be validated.")
        return whole

    def answer(self, X: Array, judging: Judging) -> Answers:
        """Judge named variables if the model has them, and otherwise projected features."""
        judging, nothing = self.judging(judging), np.empty((len(X), 0))
        unlike = self.guard.doubts(X[:, -1]) if self.guard and judging.threshold else {}
        X = X[:, :-1] if self.guard else X
        features = self.projector(X) if self.variables else X
        logits = self.logits(features)
        # Cuts and standings hold for each class on its own, so the prevalence does not move them.
        as_in_cohort = probabilities = self.calibration.probabilities(logits)
        if judging.prevalence:
            counts = self.atlas.counts if isinstance(self.atlas, Crowds) else np.bincount(self.labels)
            share = counts[self.positive] / counts.sum()
            logits[:, self.positive] += np.log(judging.prevalence / (1 - judging.prevalence) * (1 - share) / share)
            probabilities = self.calibration.probabilities(logits)
        first = probabilities.argmax(axis=1)
        neighbours, similarities = self.atlas.nearest(features, NEIGHBOURS)
        reasons = unlike | {
            row: f"Its similarity to the nearest confirmed case is {nearest:.3g}, "
            f"below the threshold of {judging.threshold:.3g}."
            for row, nearest in enumerate(similarities[:, 0].tolist())
            if nearest < judging.threshold
        }
        reasons |= self.variables.doubts(X, self.reliance) if self.variables else {}
        plausible = self.reference.plausible(as_in_cohort)
        points = adds = nothing
        if judging.sensitivity and self.positive is not None:
            cut, *rates = self.reference.operating_point(self.positive, judging.sensitivity)
            risks = as_in_cohort[:, self.positive : self.positive + 1 if self.reference.or_worse is None else None]
            points = np.column_stack([risks.sum(axis=1) >= cut, np.tile(rates, (len(X), 1))])
        if self._contributions:
            adds = self._contributions(features, first)
        standings = self.reference.standing(as_in_cohort, first)
        gate = self.gate(features)
        answers = Answers(probabilities, plausible, neighbours, similarities, adds, standings, points, gate, {})
        return answers.doubting(reasons)

    def gate(self, features: Array) -> Array:
        """Each case's weight for each expert of a mixture. Any other model has no columns."""
        *reducers, last = self.scorer.steps
        if isinstance(last, Mixture):
            return np.exp(last.log_gate(Chain(tuple(reducers))(features)))
        return np.empty((len(features), 0))

    def findings(
        self, X: Array, answers: Answers, confirmed: Callable[[int], Confirmed], shifts: Sequence[Shift] = ()
    ) -> Iterator[dict[str, Any]]:
        """Each reading's fields. `shifts` are those of the whole batch that the rows came in."""
        if self.variables is None:
            return answers.findings(self.summary, (), confirmed, None, [])
        imputed = self.variables.imputed(X[:, : len(self.variables.names)])
        answers = answers.doubting(shift_doubts(self.variables, X, shifts)) if shifts else answers
        warnings = [shift.warning for shift in shifts]
        return answers.findings(self.summary, self._leaned_on_names, confirmed, imputed, warnings)

    @cached_property
    def _leaned_on(self) -> Array:
        return np.argsort(-self.reliance, kind="stable")[:MOST_CONTRIBUTIONS]

    @cached_property
    def _leaned_on_names(self) -> list[str]:
        return [self.variables.names[index] for index in self._leaned_on] if self.variables else []

    @cached_property
    def _contributions(self) -> Callable[[Array, Array], Array] | None:
        if not (self.variables and isinstance(self.projector, Encode)):
            return None
        scorer, calibration = self.scorer, self.calibration  # a cycle through `self` would keep an erased model
        return contributions(self.projector, lambda X: calibration.logits(scorer(X)), self._leaned_on)

    def _confirmed(self, position: int) -> Confirmed:
        source = self.sources[position] if self.sources else str(position + 1)
        return Confirmed(None, source, self.summary.classes[self.labels[position]])

    def _entries(self, inputs: Iterable[Input]) -> Iterator[Case | Rejected]:
        for number, given in enumerate(inputs, 1):
            if isinstance(given, str | Path):
                yield from cases_to_read(self.modality, given, self.summary.id_column)
            else:
                yield given if isinstance(given, Case) else Case(str(number), measurements=given)


def load(source: str | Path | bytes) -> Model:
    """Open a model from a file's path or its content."""
    model: Model = load_part(source if isinstance(source, bytes) else Path(source).read_bytes())
    return model
