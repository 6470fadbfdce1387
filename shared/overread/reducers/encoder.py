"""Imputing, one-hot coding and scaling of a table's variables."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from overread.arrays import Array
from overread.frozen.steps import Encode
from overread.reducers.base import Reducer


class Encoder(Reducer):
    """Standardise numbers, and give each category of the `categorical` columns its own indicator.

    A missing number (NaN) becomes the median, and a missing category the categories' shares.
    Indicators are only centred, since scaling would make a rare category outweigh everything.
    """

    takes_missing = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {"categorical": [tuple]}

    def __init__(self, categorical: tuple[int, ...] = ()) -> None:
        self.categorical = categorical

    def freeze(self, X: Array, y: Array) -> Encode:
        outputs: list[tuple[int, float, float]] = []
        for source, column in enumerate(X.T):
            known = column[~np.isnan(column)]
            if source in self.categorical and len(known):
                levels, counts = np.unique(known, return_counts=True)
                outputs += [(source, level, n / len(known)) for level, n in zip(levels, counts, strict=True)]
            else:
                outputs.append((source, np.nan, np.median(known) if len(known) else 0.0))
        sources, levels, fills = map(np.array, zip(*outputs, strict=True))
        raw = Encode(sources, levels, fills, np.zeros(len(fills)), np.ones(len(fills)))
        values = raw(X)
        spread = np.where(np.isnan(levels), values.std(axis=0), 1.0)
        gains = np.divide(1, spread, out=np.zeros(len(fills)), where=np.ptp(values, axis=0) > 0)
        return replace(raw, centres=values.mean(axis=0), gains=gains)
