"""The facts that a model regresses out, such as age and site. Every case must have them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from overread.arrays import Array
from overread.cases import Case, Value
from overread.errors import CannotTrain, WrongCall
from overread.tables import cells
from overread.tables.columns import Columns, column_values, learn_columns
from overread.tables.names import name_key, some_of

Scalars = Mapping[str, float | None]

_MEASURED_AS = {"head size": "intracranial_ml"}


def _as_row(names: tuple[str, ...], case: Case, scalars: Scalars) -> Case:
    """An attribute, or else the measurement of that name."""
    [given] = column_values([case.attributes], names)
    [measured] = column_values([scalars], tuple(_MEASURED_AS.get(name_key(name), name) for name in names))
    row: dict[str, Value] = {
        n: b if cells.value(a) is None else a for n, a, b in zip(names, given, measured, strict=True)
    }
    return replace(case, measurements=row)


def learn_covariates(
    names: tuple[str, ...], cases: Sequence[Case], scalars: Sequence[Scalars], places: Sequence[str]
) -> tuple[Columns, Array]:
    """Their description and the cases' matrix. `places`, such as sites, are categories even if they are numbered."""
    rows = [_as_row(names, case, its) for case, its in zip(cases, scalars, strict=True)]
    for name in names:
        lacking = [row.source for row in rows if cells.value(row.measurements[name]) is None]
        if len(lacking) == len(rows):
            raise WrongCall(f"regress={name}: no case has an attribute or a measurement of that name.")
        if lacking:
            raise CannotTrain(f"{name} cannot be regressed out: {len(lacking)} cases lack it. Give it for each case.")
    try:
        columns, X, notes = learn_columns(rows, names)
    except CannotTrain as error:
        raise CannotTrain(f"Nothing can be regressed out. {error}") from error
    if columns.names != names or np.isnan(X).any():
        raise CannotTrain(" ".join([f"Not all of {some_of(names)} can be regressed out.", *notes]))
    categories = tuple(
        tuple(sorted({cells.category(value) for value in column.tolist()})) if name in places and not levels else levels
        for name, levels, column in zip(names, columns.categories, X.T, strict=True)
    )
    X = replace(columns, categories=categories).encode(rows)[0]
    return Columns.of(names, categories, X), X


def covariates_of(columns: Columns, case: Case, scalars: Scalars) -> Array:
    """One case's row, or its rejection."""
    row = _as_row(columns.names, case, scalars)
    if lacking := [name for name, value in row.measurements.items() if cells.value(value) is None]:
        cause = f"the model regresses out {some_of(lacking)}, which this case lacks. Give it as an attribute."
        raise case.rejection("missing-attribute", cause)
    X, rejected = columns.encode([row])
    if rejected:
        raise rejected[0]
    if doubt := columns.doubts(X, np.zeros(X.shape[1])).get(0):
        raise case.rejection("unusable-attribute", f"{doubt} The model cannot regress that out.")
    return X
