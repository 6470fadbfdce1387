"""Find copies among pictures by the fine detail of their thumbnails."""

from collections.abc import Iterable

import numpy as np

from overread.arrays import Array, unit_rows

_AT_ONCE = 1000


def alike(thumbnails: Array, turned: Iterable[Array], correlation: float) -> Array:
    """(pairs, 2) indices of thumbnails that correlate as they are, or as in one of the `turned` stacks."""
    rows = unit_rows(thumbnails)
    pairs = [
        np.argwhere(rows[start : start + _AT_ONCE] @ others.T > correlation) + np.array([start, 0])
        for others in (rows, *map(unit_rows, turned))
        for start in range(0, len(rows), _AT_ONCE)
    ]
    return np.unique(np.vstack(pairs), axis=0)
