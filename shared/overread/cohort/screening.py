"""Catch, before training, what would make the figures flatter."""

import re

import numpy as np
from scipy.special import chdtrc

from overread.arrays import Array
from overread.study import Strata
from overread.tables.columns import Columns
from overread.tables.names import name_key

_ENOUGH = 20  # cases; with fewer, an honest column can look like anything
_COPY = 0.02  # of the errors of always naming the commonest class
_FOLLOWS = 0.5  # Cramér's V
_ID_NAME = re.compile(r"(.* )?(id|no|nr|num|number|index|row|seqn|accession)|unnamed: \d+")


def leaks(columns: Columns, X: Array, y: Array) -> dict[str, str]:
    """By name, the columns that are an id or a copy of the label, and what each looks like."""
    found = {}
    for name, levels, column in zip(columns.names, columns.categories, X.T, strict=True):
        if len(y) < _ENOUGH:
            break
        values, codes = np.unique(column, return_inverse=True)
        few = len(values) <= (len(y) / 5 if levels else y.max() + 2)
        if few and _gives_away(codes, y):
            found[name] = "is a copy of the label"
        elif _gives_away(np.isnan(column).astype(int), y):
            found[name] = "is filled in for one class only, which gives the label away"
        elif len(values) == len(y) and _is_id(name, column):
            found[name] = "looks like an id"
    return found


def separators(columns: Columns, X: Array, y: Array) -> list[str]:
    """Numbers that tell every class from every other without one error. That is rare in nature."""
    if np.bincount(y).min() < _ENOUGH:
        return []
    lows, highs = (np.array([f.reduce(X[y == c]) for c in range(y.max() + 1)]) for f in (np.fmin, np.fmax))
    apart = np.atleast_1d((np.sort(lows, axis=0)[1:] > np.sort(highs, axis=0)[:-1]).all(axis=0))
    return [name for name, is_apart in zip(columns.names, apart, strict=True) if is_apart]


def conflicting_duplicates(pairs: Array, y: Array) -> int:
    """How many cases have a duplicate with another label."""
    return len(np.unique(pairs[y[pairs[:, 0]] != y[pairs[:, 1]]]))


def follows(place: Strata, y: Array) -> bool:
    """Whether the label depends strongly, and beyond chance, on the place."""
    table = _table(place.codes + 1, y)
    table = table[table.any(axis=1)]
    if len(table) < 2:
        return False
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(y)
    chi2, freedom = ((table - expected) ** 2 / expected).sum(), (len(table) - 1) * (table.shape[1] - 1)
    strength = np.sqrt(max(chi2 - freedom, 0) / len(y) / (min(table.shape) - 1))
    return bool(strength > _FOLLOWS and chdtrc(freedom, chi2) < 0.01)


def _table(codes: Array, y: Array) -> Array:
    classes = y.max() + 1
    return np.bincount(codes * classes + y, minlength=(codes.max() + 1) * classes).reshape(-1, classes)


def _gives_away(codes: Array, y: Array) -> bool:
    return bool(len(y) - _table(codes, y).max(axis=1).sum() <= _COPY * (len(y) - np.bincount(y).max()))


def _is_id(name: str, distinct: Array) -> bool:
    """Whole numbers, all different, that count up, fill their range or are named like an id."""
    if (distinct % 1 != 0).any():
        return False
    steps = np.diff(distinct)
    counting = (steps > 0).all() or (steps < 0).all() or np.ptp(distinct) < 1.5 * len(distinct)
    return bool(counting or _ID_NAME.fullmatch(name_key(name)) or len(distinct) >= 500)
