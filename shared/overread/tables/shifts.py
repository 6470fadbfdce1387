"""Columns that have shifted throughout a batch, as when a lab changes its unit or its assay."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from overread.arrays import Array
from overread.cases import Case
from overread.errors import Rejected
from overread.tables.columns import Columns

_LEAST_ROWS, _SAMPLE = 10, 1000
_SHIFT = 0.18  # of mean rank, about two thirds of a standard deviation
_MANY = 0.4  # of a batch outside the cohort's central 98%


@dataclass(frozen=True)
class Shift:
    """If the column is `far` off, a value beyond the cohort's central 98% is no longer taken for a rare patient."""

    column: int
    warning: str
    far: bool


def find_shifts(columns: Columns, entries: Sequence[Case | Rejected]) -> tuple[Shift, ...]:
    if len(entries) < _LEAST_ROWS:
        return ()
    X, found = columns.encode(entries[:: 1 + len(entries) // _SAMPLE])[0], []
    for index, shares in enumerate(columns.percentiles(X).T):
        if (known := ~np.isnan(shares)).sum() >= _LEAST_ROWS:
            chance = 4 * np.sqrt((1 / known.sum() + 1 / columns.cases) / 12)  # standard errors of a mean rank
            if abs(shares[known].mean() - 0.5) > max(_SHIFT, min(chance, 0.45)):
                warning = (
                    f"{columns.names[index]} has shifted in this batch: its median is {np.median(X[known, index]):g}, "
                    f"and the cohort's {columns.quantiles[50, index]:g}. Check its unit, its assay and who was tested."
                )
                found.append(Shift(index, warning, bool(_is_extreme(columns, X[known], index).mean() > _MANY)))
    return tuple(found)


def shift_doubts(columns: Columns, X: Array, shifts: Sequence[Shift]) -> dict[int, str]:
    """By row, the warnings of the far shifts that explain its extreme values."""
    found = defaultdict(list)
    for shift in shifts:
        for row in np.flatnonzero(_is_extreme(columns, X, shift.column)).tolist() if shift.far else ():
            found[row].append(shift.warning)
    return {row: " ".join(warnings) for row, warnings in found.items()}


def _is_extreme(columns: Columns, X: Array, index: int) -> Array:
    return np.asarray((X[:, index] < columns.quantiles[1, index]) | (X[:, index] > columns.quantiles[-2, index]))
