"""The variables that a table model takes: their names, types and the range that it has seen."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from overread.arrays import Array
from overread.cases import Case, Value, sift
from overread.errors import CannotTrain, Rejected
from overread.frozen.storage import Part
from overread.tables import cells
from overread.tables.names import match_names, some_of

UNSEEN_CATEGORY = -1.0
MAX_CATEGORIES = 100

_MOSTLY = 0.8
# How far past the cohort's range a value may lie, in shares of that range. Lab values have long upper tails.
_BELOW, _ABOVE = 0.25, 1.0

_match = lru_cache(maxsize=64)(match_names)


def column_values(rows: Iterable[Mapping[str, Value]], names: tuple[str, ...]) -> list[list[Value]]:
    """Each row's values in the order of `names`, with None where it has no such column."""
    return [[row[key] if key else None for key in _match(names, tuple(row))] for row in rows]


@dataclass(frozen=True, eq=False)
class Columns(Part):
    """A row becomes one number for each variable: its value, its category's index, or NaN."""

    kind = "columns"
    names: tuple[str, ...]
    categories: tuple[tuple[str, ...] | None, ...]
    least: Array
    most: Array
    cases: int

    def encode(self, entries: Sequence[Case | Rejected]) -> tuple[Array, dict[int, Rejected]]:
        """The matrix of the cases that can be read, and by their index the rejections of the others."""
        indices = [{level: i for i, level in enumerate(levels or ())} for levels in self.categories]
        rows, rejected = sift(entries, lambda case: self._encode(case, indices))
        return np.array(rows, float).reshape(-1, len(self.names)), rejected

    def _encode(self, case: Case, indices: Sequence[Mapping[str, int]]) -> list[float]:
        keys = _match(self.names, tuple(case.measurements))
        if absent := [name for name, key in zip(self.names, keys, strict=True) if key is None]:
            cause = f"there is no column {some_of(absent)}, which the model needs. Add it, even if empty."
            raise Rejected(case.table or case.source, "missing-column", cause, case.source)
        row = []
        for key, levels in zip(keys, indices, strict=True):
            value = cells.value(case.measurements[key or ""])
            if value is None:
                row.append(np.nan)
            elif levels:
                row.append(levels.get(cells.category(value), UNSEEN_CATEGORY))
            elif isinstance(value, str):
                raise case.rejection("not-a-number", f"{key} is {value[:40]!r}. Give a number, or leave it empty.")
            else:
                row.append(value)
        return row

    def imputed(self, X: Array) -> list[list[str]]:
        names: list[list[str]] = [[] for _ in X]
        for row, column in np.argwhere(np.isnan(X)):
            names[row].append(self.names[column])
        return names

    def doubts(self, X: Array) -> dict[int, str]:
        """By row, why the model cannot speak for it: far-off values, new categories or too many gaps."""
        low, high = self._limits()
        found: dict[int, list[str]] = {}
        for row, column in np.argwhere((low > X) | (high < X)):
            name, levels = self.names[column], self.categories[column]
            found.setdefault(int(row), []).append(
                f"{name} is none of the cohort's categories ({some_of(levels)})"
                if levels
                else f"{name} is {X[row, column]:g}, far outside the cohort's range "
                f"({self.least[column]:g} to {self.most[column]:g}); check the value and its unit"
            )
        gaps = np.isnan(X).sum(axis=1)
        for row in np.flatnonzero(gaps > len(self.names) / 2):
            found.setdefault(int(row), []).append(f"{gaps[row]} of {len(self.names)} values are missing")
        return {row: ". ".join(reasons[:5]) + "." for row, reasons in found.items()}

    def _limits(self) -> tuple[Array, Array]:
        """Below a positive range the margin is a ratio, so that a smaller unit cannot hide near zero."""
        unexplored = 5 / self.cases  # a small cohort has seen less of the range
        span, positive = self.most - self.least, self.least > 0
        ratio = np.divide(self.least, self.most, out=np.ones(len(span)), where=positive)
        below = _BELOW + unexplored
        low = np.where(positive, self.least * ratio**below, self.least - below * span)
        categorical = np.array([levels is not None for levels in self.categories])
        return np.where(categorical, 0, low), np.where(categorical, np.inf, self.most + (_ABOVE + unexplored) * span)


def learn_columns(cases: Sequence[Case], names: Sequence[str]) -> tuple[Columns, Array, list[str]]:
    """The usable variables among `names`, the cases' matrix, and notes on what was left out.

    No label is looked at, so this may see the cases that validation holds out.
    """
    kept: dict[str, tuple[tuple[str, ...] | None, list[float]]] = {}
    notes = []
    rows = column_values((case.measurements for case in cases), tuple(names))
    for name, column in zip(names, zip(*rows, strict=True), strict=True):
        counts = Counter(column)
        meanings = {cell: meaning for cell in counts if (meaning := cells.value(cell)) is not None}
        levels, codes, note = _learn_column(meanings, counts)
        if note:
            notes.append(f"Column {name!r} {note}")
        if codes:
            kept[name] = levels, [codes.get(cell, np.nan) for cell in column]
    if not kept:
        raise CannotTrain(" ".join(["No column can be learned from.", *notes[:5]]))
    X = np.array([values for _, values in kept.values()]).T.copy()
    categories = tuple(levels for levels, _ in kept.values())
    return Columns(tuple(kept), categories, np.nanmin(X, axis=0), np.nanmax(X, axis=0), len(X)), X, notes


def _learn_column(
    meanings: Mapping[Value, float | str], counts: Counter[Value]
) -> tuple[tuple[str, ...] | None, dict[Value, float], str | None]:
    """A column's categories if it has any, the number for each cell, and a note."""
    numbers = {cell: meaning for cell, meaning in meanings.items() if isinstance(meaning, float)}
    words = {cell: cells.category(meaning) for cell, meaning in meanings.items()}
    levels = tuple(sorted(set(words.values())))
    filled, numeric = (sum(counts[cell] for cell in some) for some in (meanings, numbers))
    if len(levels) < 2:
        return None, {}, "is left out: it never varies."
    if len(set(numbers.values())) > (1 if numeric >= _MOSTLY * filled else MAX_CATEGORIES / 5):
        stray = [str(cell)[:40] for cell in meanings if cell not in numbers]
        note = f"has text among its numbers ({some_of(stray, 3)}). Those {filled - numeric} count as missing."
        return None, numbers, note if stray else None
    if len(levels) > min(MAX_CATEGORIES, max(filled / 2, 4)):
        return None, {}, "is left out: it holds names, dates or free text rather than a few categories."
    return levels, {cell: float(levels.index(word)) for cell, word in words.items()}, None
