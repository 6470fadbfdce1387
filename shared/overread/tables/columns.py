"""The variables that a model takes: their names, types and the range that it has seen."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from overread.arrays import Array
from overread.cases import Case, Value, as_dict, sift
from overread.errors import CannotTrain, Rejected
from overread.frozen.storage import Part
from overread.tables import cells
from overread.tables.names import match_names, some_of

UNSEEN_CATEGORY = -1.0
MAX_CATEGORIES = 100

_OTHER_WORD = {"1": "yes", "0": "no", "m": "male", "f": "female", "male": "m", "female": "f"}
_MOSTLY = 0.8
_MUCH = 0.4  # of the model's reliance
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
    quantiles: Array  # (101, variables)
    cases: int

    @classmethod
    def of(cls, names: tuple[str, ...], categories: tuple[tuple[str, ...] | None, ...], X: Array) -> "Columns":
        levels = np.linspace(0, 1, 101)
        known = (column[~np.isnan(column)] for column in X.T)
        quantiles = [np.quantile(each, levels, method="nearest") if len(each) else levels * np.nan for each in known]
        return cls(names, categories, np.column_stack(quantiles), len(X))

    def only(self, kept: Sequence[int]) -> "Columns":
        names, categories = (tuple(each[index] for index in kept) for each in (self.names, self.categories))
        return Columns(names, categories, self.quantiles[:, kept], self.cases)  # type: ignore[arg-type]

    @cached_property
    def categorical(self) -> tuple[int, ...]:
        return tuple(index for index, levels in enumerate(self.categories) if levels)

    def percentiles(self, X: Array) -> Array:
        """The share of the cohort below each number, counting half of a tie. NaN for gaps and categories."""
        sides = [
            np.column_stack([np.searchsorted(q, column, side) for q, column in zip(self.quantiles.T, X.T, strict=True)])
            for side in ("left", "right")
        ]
        shares = np.where(np.isnan(X + self.quantiles[0]), np.nan, np.mean(sides, axis=0) / len(self.quantiles))
        shares[:, self.categorical] = np.nan
        return shares

    def encode(self, entries: Sequence[Case | Rejected]) -> tuple[Array, dict[int, Rejected]]:
        """The matrix of the cases that can be read, and by their index the rejections of the others."""
        rows, rejected = sift(entries, self._encode)
        return np.array(rows, float).reshape(-1, len(self.names)), rejected

    def _encode(self, case: Case) -> list[Any]:
        measurements = as_dict(case.measurements)
        keys: list[Any] = _match(self.names, tuple(measurements))
        if None in keys:
            absent = [name for name, key in zip(self.names, keys, strict=True) if key is None]
            cause = f"there is no column {some_of(absent)}, which the model needs. Add it, even if empty."
            raise Rejected(case.table or case.source, "missing-column", cause, case.source)
        given: list[Any] = list(map(measurements.__getitem__, keys))
        if not self.categorical and set(map(type, given)) == {float} and sum(map(abs, given)) < cells.LARGEST:
            return given
        row = []
        for key, cell, levels, binary in zip(keys, given, self._indices, self._zero_or_one, strict=True):
            value = cells.value(cell, ".", "-" in levels)
            if value is None:
                row.append(np.nan)
            elif levels:
                word = cells.category(value)
                row.append(levels.get(word, levels.get(_OTHER_WORD.get(word, word), UNSEEN_CATEGORY)))
            elif isinstance(value, str) and cells.category(value) in ("yes", "no") and binary:
                row.append(float(cells.category(value) == "yes"))
            elif isinstance(value, str):
                raise case.rejection("not-a-number", f"{key} is {value[:40]!r}. Give a number, or leave it empty.")
            else:
                row.append(value)
        return row

    @cached_property
    def _indices(self) -> list[dict[str, int]]:
        return [{level: index for index, level in enumerate(levels or ())} for levels in self.categories]

    @cached_property
    def _zero_or_one(self) -> list[bool]:
        return [set(column) <= {0, 1} for column in self.quantiles.T.tolist()]

    def imputed(self, X: Array) -> list[list[str]]:
        names: list[list[str]] = [[] for _ in X]
        for row, column in zip(*np.isnan(X).nonzero(), strict=True):
            if not math.isnan(self.quantiles[0, column]):
                names[row].append(self.names[column])
        return names

    def doubts(self, X: Array, reliance: Array) -> dict[int, str]:
        """By row, why the model cannot speak for it: far-off values, new categories, or gaps where it leans."""
        low, high = self._limits
        found: dict[int, list[str]] = {}
        if np.count_nonzero((low <= X) & (high >= X)) == X.size:
            return {}
        for row, column in np.argwhere((low > X) | (high < X)):
            name, levels, (least, *_, most) = self.names[column], self.categories[column], self.quantiles[:, column]
            found.setdefault(int(row), []).append(
                f"{name} is none of the cohort's categories ({some_of(levels)})"
                if levels
                else f"{name} is {X[row, column]:g}, far outside the cohort's range "
                f"({least:g} to {most:g}); check the value and its unit"
            )
        for row in np.flatnonzero((~np.isnan(X) & np.isnan(low)).mean(axis=1) >= _MUCH):
            found.setdefault(int(row), []).append("Much of what was measured here is missing in the whole cohort")
        for row in np.flatnonzero(np.isnan(X) @ reliance >= _MUCH):
            gaps = [self.names[column] for column in np.argsort(-reliance) if np.isnan(X[row, column])]
            found.setdefault(int(row), []).append(f"The model leans on {some_of(gaps, 3)}, and that is missing")
        return {row: ". ".join(reasons[:5]) + "." for row, reasons in found.items()}

    @cached_property
    def _limits(self) -> tuple[Array, Array]:
        """Below a positive range the margin is a ratio, so that a smaller unit cannot hide near zero."""
        unexplored = 5 / self.cases  # a small cohort has seen less of the range
        least, most = self.quantiles[[0, -1]]
        span, positive = most - least, least > 0
        ratio = np.divide(least, most, out=np.ones(len(span)), where=positive)
        below = _BELOW + unexplored
        low = np.where(positive, least * ratio**below, least - below * span)
        categorical = np.array([levels is not None for levels in self.categories])
        return np.where(categorical, 0, low), np.where(categorical, np.inf, most + (_ABOVE + unexplored) * span)


def learn_columns(cases: Sequence[Case], names: Sequence[str]) -> tuple[Columns, Array, list[str]]:
    """The usable variables among `names`, the cases' matrix, and notes on what was left out.

    No label is looked at, so this may see the cases that validation holds out.
    """
    kept: dict[str, tuple[tuple[str, ...] | None, Array]] = {}
    notes = []
    keys = [_match(tuple(names), tuple(case.measurements)) for case in cases]
    for index, name in enumerate(names):
        column = [(key := its[index]) and case.measurements[key] for case, its in zip(cases, keys, strict=True)]
        if set(map(type, column)) == {float} and 0 < np.ptp(numbers := np.array(column)) < cells.LARGEST:
            kept[name] = None, numbers
            continue
        levels, codes, note = learn_column(column)
        if note:
            notes.append(f"Column {name!r} {note}")
        if codes:
            kept[name] = levels, np.array([codes.get(cell, np.nan) for cell in column])
    if not kept:
        raise CannotTrain(" ".join(["No column can be learned from.", *notes[:5]]))
    X = np.column_stack([values for _, values in kept.values()])
    return Columns.of(tuple(kept), tuple(levels for levels, _ in kept.values()), X), X, notes


def learn_column(column: Iterable[Value]) -> tuple[tuple[str, ...] | None, dict[Value, float], str | None]:
    """A column's categories if it has any, the number for each cell, and a note."""
    counts = Counter(column)
    signs = cells.has_signs(counts)
    meanings = {cell: meaning for cell in counts if (meaning := cells.value(cell, signs=signs)) is not None}
    numbers = {cell: meaning for cell, meaning in meanings.items() if isinstance(meaning, float)}
    filled, numeric = (sum(counts[cell] for cell in some) for some in (meanings, numbers))
    if len(set(numbers.values())) > (1 if numeric >= _MOSTLY * filled else MAX_CATEGORIES / 5):
        stray = [str(cell)[:40] for cell in meanings if cell not in numbers]
        note = f"has text among its numbers ({some_of(stray, 3)}). Those {filled - numeric} count as missing."
        return None, numbers, note if stray else None
    words = {cell: cells.category(meaning) for cell, meaning in meanings.items()}
    levels = tuple(sorted(set(words.values())))
    if len(levels) < 2:
        return None, {}, "is left out: it never varies."
    if len(levels) > min(MAX_CATEGORIES, max(filled / 2, 4)):
        return None, {}, "is left out: it holds names, dates or free text rather than a few categories."
    return levels, {cell: float(levels.index(word)) for cell, word in words.items()}, None
