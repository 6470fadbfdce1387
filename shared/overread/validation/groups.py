"""Which cases must stay in one fold."""

from collections.abc import Hashable, Iterable

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from overread.arrays import Array

_FEW_COPIES = 5
_IMPROBABLE = 0.01


def equal_pairs(keys: Iterable[Hashable]) -> Array:
    """Pairs that link each case to the first with the same key. None links a case only to itself."""
    first: dict[Hashable, int] = {}
    firsts = np.fromiter(
        (index if key is None else first.setdefault(key, index) for index, key in enumerate(keys)), int
    )
    return np.column_stack([firsts, np.arange(len(firsts))])


def duplicate_rows(X: Array) -> tuple[Array, Array]:
    """Pairs of identical rows that must share a fold, and those among them that chance cannot explain.

    In a table of a few yes/no columns every row has many twins. Holding those out together would
    test only on patterns never seen, so a common pattern counts as a copy only when independent
    columns would be unlikely to produce it.
    """
    codes = np.column_stack([np.unique(column, return_inverse=True)[1].astype(np.int32) for column in X.T])
    pairs = equal_pairs(row.tobytes() for row in codes)
    twins, first = np.bincount(pairs[:, 0])[pairs[:, 0]], pairs[:, 0] == pairs[:, 1]
    log_chance = np.full(len(X), np.log(len(X)))
    for column, gaps in zip(codes.T, np.isnan(X).T, strict=True):
        # Shares among distinct rows, or the copies would make their own values common. Gaps come in runs.
        log_chance += np.where(gaps, 0, np.log(np.bincount(column[first])[column] / first.sum()))
    copies = log_chance < np.log(_IMPROBABLE)
    return pairs[(twins <= _FEW_COPIES) | copies], pairs[copies]


def join_groups(cases: int, *links: Array) -> Array:
    """A group number for each case, shared by all cases that a chain of pairs connects."""
    pairs = np.vstack(links)
    graph = coo_array((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), shape=(cases, cases))
    return np.asarray(connected_components(graph, directed=False)[1])
