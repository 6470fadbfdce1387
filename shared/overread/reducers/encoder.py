"""Imputing, one-hot coding and scaling of a table's variables."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from scipy.stats import rankdata

from overread.arrays import Array
from overread.frozen.steps import Encode
from overread.reducers.base import Reducer

_RANKED_CASES = 20_000
_SKEW = 0.15  # mean minus median, in standard deviations


class Encoder(Reducer):
    """Standardise numbers, and give each category of the `categorical` columns its own indicator.

    A missing number (NaN) becomes the median, and a missing category the categories' shares.
    Indicators are only centred, since scaling would make a rare category outweigh everything.
    With `logs`, a column that is never negative and has a long upper tail is put on a log scale.
    """

    takes_missing = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {"categorical": [tuple], "logs": ["boolean"]}

    def __init__(self, categorical: tuple[int, ...] = (), logs: bool = False) -> None:
        self.categorical = categorical
        self.logs = logs

    def freeze(self, X: Array, y: Array) -> Encode:
        outputs: list[tuple[int, float, float, float]] = []
        for source, column in enumerate(X.T):
            known = column[~np.isnan(column)]
            if not len(known):
                outputs.append((source, np.nan, 0.0, 0.0))
            elif source in self.categorical:
                levels, counts = np.unique(known, return_counts=True)
                outputs += [(source, level, n / len(known), 0.0) for level, n in zip(levels, counts, strict=True)]
            else:
                median = np.median(known)
                skewed = self.logs and known.min() >= 0 and known.mean() - median > _SKEW * known.std() > 0
                outputs.append((source, np.nan, median, (median or known.mean()) / 4 if skewed else 0.0))
        sources, levels, fills, knees = map(np.array, zip(*outputs, strict=True))
        raw = Encode(sources, levels, fills, knees, np.zeros(len(fills)), np.ones(len(fills)))
        values = raw(X)
        spread = np.where(np.isnan(levels), values.std(axis=0), 1.0)
        gains = np.divide(1, spread, out=np.zeros(len(fills)), where=np.ptp(values, axis=0) > 0)
        return replace(raw, centres=values.mean(axis=0), gains=gains)


class BestVariable(Encoder):
    """Encode only the one column that tells the classes apart best, judged on ranks so that outliers don't."""

    needs_labels = True

    def freeze(self, X: Array, y: Array) -> Encode:
        whole = super().freeze(X, y)
        sample = slice(None, None, max(1, len(y) // _RANKED_CASES))
        ranks, y = rankdata(whole(X[sample]), axis=0), y[sample]
        ranks -= ranks.mean(axis=0)
        between = sum((y == label).sum() * ranks[y == label].mean(axis=0) ** 2 for label in np.unique(y))
        best = whole.sources[np.argmax(between / np.maximum((ranks**2).sum(axis=0), 1e-12))]
        return Encode(**{name: values[whole.sources == best] for name, values in vars(whole).items()})
