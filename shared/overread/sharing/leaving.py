"""Take the patients out of a model, or say why that cannot be done."""

from collections.abc import Iterator
from dataclasses import fields, replace
from importlib.metadata import version

import numpy as np

from overread.arrays import Array
from overread.errors import HoldsCases
from overread.frozen.crowds import LEAST_PATIENTS, Crowds
from overread.frozen.steps import Affine, Subspace
from overread.frozen.storage import HOLDS_CASES, dump_part, parts_in
from overread.model import Model
from overread.results import NOTICE
from overread.tables.columns import Columns
from overread.tables.names import some_of

_KEPT_BY = {
    "neighbours": "kNN keeps the features and the label of every case",
    "kernel": "an SVM keeps the features of the cases on its margin",
}
_PLAIN_NOTES = ("Under nine patients", "Not validated", "Skipped as too slow")  # others may quote a cell or a file
_WITHOUT_CASES = "It left its cases behind, so it names no neighbours, and calls a few more cases unknown than at home."


def share(model: Model, with_cases: bool = False) -> bytes:
    """One file for another site, which `load` opens too. It never holds a case's name, and by default no case.

    A model that cannot read without its cases raises `HoldsCases`, unless `with_cases`.
    """
    held = list(what_it_holds(model))
    if held and not with_cases:
        raise HoldsCases(
            f"The file would hold patients' data: {'; '.join(held)}. To export it all the same, give --with-cases "
            "(with_cases=true). A logistic, lda, lp or me model on named measurements keeps no case."
        )
    notes = [note for note in model.summary.notes if note.startswith((*_PLAIN_NOTES, _WITHOUT_CASES))]
    if not isinstance(model.atlas, Crowds):
        if with_cases:
            held.insert(0, f"the features and labels of its {model.summary.cases:,} cases, without their names")
        else:
            model, notes = _without_cases(model), [*notes, _WITHOUT_CASES]
    bare = replace(model, description=model.description | {"notes": notes}, sources=(), study=None)
    return dump_part(bare, seal={"notice": NOTICE, "release": version("overread"), "holds_cases": held})


def what_it_holds(model: Model) -> Iterator[str]:
    """In words, the patients' data that it could not read without."""
    if isinstance(model.atlas, Crowds):
        return
    steps = [*parts_in((model.projector, model.scorer))]
    for kind in {step.kind for step in steps if any(each.metadata == HOLDS_CASES for each in fields(step))}:
        yield _KEPT_BY.get(kind, f"its step {kind!r} keeps cases")
    patients, steps = _patients(model), [*steps, *parts_in(model.guard)]
    bases = [s.components if isinstance(s, Subspace) else s.weights for s in steps if isinstance(s, Subspace | Affine)]
    # Directions in a space wider than the cohort are sums of its cases. With enough of them, each can be drawn again.
    if any(max(b.shape) > len(patients) and LEAST_PATIENTS * min(b.shape) > len(set(patients)) for b in bases):
        yield "its components are so many for its cohort that single cases can be recognised in them, or redrawn"
    classes = enumerate(model.summary.classes)
    if small := [name for label, name in classes if len(set(patients[model.labels == label])) < LEAST_PATIENTS]:
        yield f"its figures for {some_of(small)} rest on fewer than {LEAST_PATIENTS} patients"
    if personal := [*_personal_columns(model, patients)]:
        yield f"most categories of {some_of(personal)} are those of one patient each"


def _patients(model: Model) -> Array:
    """Without a study, each case counts as one."""
    return model.study.groups if model.study else np.arange(len(model.labels))


def _personal_columns(model: Model, patients: Array) -> Iterator[str]:
    if model.columns and model.study:
        for index in model.columns.categorical:
            codes = model.study.values[:, index]
            pairs = np.unique(np.column_stack([codes, patients])[~np.isnan(codes)], axis=0)
            if (np.unique(pairs[:, 0], return_counts=True)[1] == 1).mean() > 0.5:
                yield model.columns.names[index]


def _without_cases(model: Model) -> Model:
    patients, guard = _patients(model), model.guard
    return replace(
        model,
        atlas=Crowds.gathered(model.atlas, patients, model.labels, model.summary.threshold),
        guard=guard and replace(guard, atlas=Crowds.gathered(guard.atlas, patients, model.labels, guard.threshold)),
        labels=model.labels[:0],
        variables=_rounded(model.variables),
        covariates=_rounded(model.covariates),
        beside=_rounded(model.beside),
    )


def _rounded(columns: Columns | None) -> Columns | None:
    """Each percentile is some patient's value. The extremes round inwards, so no limit on a new value is loosened."""
    if columns is None:
        return None
    exact = columns.quantiles.astype(float)
    span = exact[-1] - exact[0]
    size = np.minimum(np.where(exact == 0, np.inf, np.abs(exact)), np.where(span > 0, span, np.inf))
    step = 10 ** (np.floor(np.log10(np.where(np.isinf(size), 1, size))) - 1)  # two digits of the value, or of the range
    steps = np.round(exact / step, 6)
    least, most = np.ceil(steps[0]) * step[0], np.floor(steps[-1]) * step[-1]
    rounded = np.maximum.accumulate(np.clip(np.round(steps) * step, least, most))
    rounded[0], rounded[-1] = np.minimum(least, most), most
    tidy = np.array([[float(f"{each:.12g}") for each in row] for row in rounded.tolist()])
    tidy[:, columns.categorical] = exact[:, columns.categorical]
    return replace(columns, quantiles=tidy)
