"""Imputing, one-hot coding and scaling of a table's variables."""

from dataclasses import asdict, replace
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
        medians, knees = self._medians_and_knees(X)
        outputs: list[tuple[int, float, float, float]] = []
        for source in range(X.shape[1]):
            if source in self.categorical and len(known := X[~np.isnan(X[:, source]), source]):
                levels, counts = np.unique(known, return_counts=True)
                outputs += [(source, level, n / len(known), 0.0) for level, n in zip(levels, counts, strict=True)]
            else:
                outputs.append((source, np.nan, medians[source], knees[source]))
        sources, levels, fills, knees = map(np.array, zip(*outputs, strict=True))
        raw = Encode(sources, levels, fills, knees, np.zeros(len(fills)), np.ones(len(fills)))
        values = raw(X)
        spread = np.where(np.isnan(levels), values.std(axis=0), 1.0)
        gains = np.divide(1, spread, out=np.zeros(len(fills)), where=np.ptp(values, axis=0) > 0)
        return replace(raw, centres=values.mean(axis=0), gains=gains)

    def _medians_and_knees(self, X: Array) -> tuple[Array, Array]:
        ordered = np.sort(X.T)  # gaps come last
        known = ~np.isnan(ordered)
        known[:, 0] = True  # a column of gaps counts as one zero
        ordered, counts, each = np.nan_to_num(ordered, copy=False), known.sum(axis=1), np.arange(X.shape[1])
        medians = (ordered[each, (counts - 1) // 2] + ordered[each, counts // 2]) / 2
        if not self.logs:
            return medians, np.zeros(len(medians))
        means, spreads = ordered.mean(axis=1, where=known), ordered.std(axis=1, where=known)
        skewed = (ordered[:, 0] >= 0) & (spreads > 0) & (means - medians > _SKEW * spreads)
        return medians, np.where(skewed, np.where(medians > 0, medians, means) / 4, 0.0)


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
        return Encode(**{name: values[whole.sources == best] for name, values in asdict(whole).items()})
