"""Test a finished model on a new labelled cohort, beside other models and clinicians' answers."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from overread.arrays import Array
from overread.cases import Case
from overread.cohort.facts import Facts
from overread.cohort.labels import label_key
from overread.cohort.loading import Source, load_cohort
from overread.errors import CannotTrain, WrongCall
from overread.frozen.crowds import Crowds
from overread.model import Model
from overread.plan import Judging
from overread.results import Evaluation
from overread.tables.names import some_of
from overread.tables.shifts import find_shifts
from overread.validation.comparing import compare
from overread.validation.groups import equal_pairs, join_groups
from overread.validation.metrics import figures

_SAME_ROW, _SAME_FILE = 1 - 1e-9, 0.99  # similarities


def evaluate(
    model: Model,
    *inputs: Source,
    label: str | None = None,
    labels: str | Path | None = None,
    against: Mapping[str, Model] | None = None,
    answers: Sequence[str] = (),
) -> Evaluation:
    """Figures on new cases. `against` names other models, and `answers` columns that hold a clinician's labels."""
    gathered, blocks = load_cohort(
        model.modality,
        inputs,
        model.summary.options,
        label or model.summary.label_column,
        labels,
        model.summary.id_column,
    )
    models = (model, *(against or {}).values())
    known = {source for each in models if each.summary.id_column for source in each.sources}
    evaluation = evaluate_measured(model, gathered.cases, blocks, against or {}, answers, known)
    evaluation.notes += [f"Left out {rejected}" for rejected in gathered.rejected]
    return evaluation


def evaluate_measured(
    model: Model,
    cases: Sequence[Case],
    blocks: Sequence[Mapping[str, Array]],
    against: Mapping[str, Model],
    answers: Sequence[str],
    known_patients: Collection[str],
) -> Evaluation:
    """Leaves out every case that one of the models was trained on, or that belongs to `known_patients`."""
    classes, typed = model.summary.classes, model.modality.takes_rows
    keys = [label_key(name, typed) for name in classes]

    def numbers(labels: Sequence[float | str | None]) -> Array:
        """-1 for a label that is no class, and -2 for none."""
        codes = {x: keys.index(k) if (k := label_key(x, typed)) in keys else -1 for x in set(labels) if x is not None}
        return np.array([-2 if label is None else codes[label] for label in labels])

    y = numbers([case.label for case in cases])
    left_out = {
        "have a label that the model does not know": y < 0,
        "belong to a patient who was trained on": np.array([case.patient in known_patients for case in cases]),
        "were trained on": np.zeros(len(y), bool),
    }
    notes, ranked = [], []
    for each in (model, *against.values()):
        its_keys = [label_key(name, typed) for name in each.summary.classes]
        if sorted(its_keys) != sorted(keys) or each.block_keys != model.block_keys:
            raise WrongCall("Two models can be compared only if they have the same classes and measure alike.")
        X, rejected = each.inputs(cases, blocks)
        readable = ~np.isin(np.arange(len(y)), list(rejected))
        if rejected:
            left_out[f"cannot be read ({next(iter(rejected.values())).cause})"] = ~readable
        if len(X):
            found = each.answer(X, Judging())
            left_out["were trained on"][readable] |= _seen(each, found.similarities[:, 0])
            ranked.append((found, np.cumsum(readable) - 1, [its_keys.index(key) for key in keys]))
    kept = np.ones(len(y), bool)
    for why, out in left_out.items():
        notes += [f"Left out {(out & kept).sum()} that {why}."] if (out & kept).any() else []
        kept &= ~out
    if not kept.any():
        raise CannotTrain(" ".join(["No case is left to test on.", *notes, f"Its classes are {some_of(classes)}."]))

    groups, y = join_groups(len(y), equal_pairs(case.patient for case in cases))[kept], y[kept]
    ours, *others = (found.probabilities[rows[kept]][:, order] for found, rows, order in ranked)
    comparisons = [compare(name, ours, p, y, groups, model.positive) for name, p in zip(against, others, strict=True)]
    for name in answers:
        said = numbers(Facts(cases).values(name, "answers"))[kept]
        given, theirs = said > -2, said[:, None] == np.arange(len(classes))
        comparisons.append(compare(name, ours[given], theirs[given], y[given], groups[given], model.positive, False))
    found, rows, _ = ranked[0]
    ordered = model.summary.validation.kappa.value is not None
    tested = figures(classes, y, groups, ours, found.plausible[rows[kept]], ordered)
    notes += [shift.warning for shift in find_shifts(model.columns, cases)] if model.columns else []
    unknown = int(np.isin(rows[kept], list(found.reasons)).sum())
    return Evaluation(**dict(tested), unknown=unknown, comparisons=comparisons, notes=notes)


def _seen(model: Model, similarities: Array) -> Array:
    """In a table of a few coarse columns, equal rows are different patients, unless there are far too many."""
    if isinstance(model.atlas, Crowds):
        return np.zeros(len(similarities), bool)
    if not model.columns:
        return np.asarray(similarities > _SAME_FILE)
    copies = np.unique(model.atlas.features[:20_000], axis=0, return_counts=True)[1]
    equal, by_chance = similarities > _SAME_ROW, copies[copies > 1].sum() / copies.sum()
    return np.asarray(equal & (by_chance < 0.1 or equal.mean() > by_chance + 0.3))
