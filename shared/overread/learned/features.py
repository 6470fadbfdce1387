"""The reducers of a view that holds an embedding."""

from typing import Any, ClassVar

import numpy as np

from overread.arrays import Array
from overread.constraints import COUNT
from overread.frozen.joining import SideBySide
from overread.frozen.steps import Chain, Standardise, Step, Take
from overread.learned.layout import SPOTS, summarised
from overread.reducers import PCA, Reducer
from overread.reducers.spots import fit_peak

_CLASSIC_SHARE = 0.25  # of the embedding's variance


class Summaries(Reducer):
    """The principal components of an embedding's summaries at a total variance of 1, and the distance from those."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {"n_components": [COUNT]}

    def __init__(self, n_components: int = 300) -> None:
        self.n_components = n_components

    def freeze(self, X: Array, y: Array) -> Chain:
        variances = X.var(axis=0)
        variances += (0.05 if len(X) > 20 else 1) * variances.mean() + 1e-12  # a few cases show no number's spread
        standardise = Standardise(X.mean(axis=0), (variances * X.shape[1]) ** -0.5)
        return Chain((standardise, PCA(self.n_components, residual=True).freeze(standardise(X), y)))


class Learned(Reducer):
    """Features of a view that ends in an embedding of `length` numbers.

    They are the `classic` features of any columns before it, its `Summaries`, and with `spots` the grade that its
    rarest patches suggest.
    """

    needs_labels = takes_missing = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "length": [COUNT],
        "n_components": [COUNT],
        "spots": ["boolean"],
        "classic": [Reducer, None],
    }

    def __init__(
        self, length: int, n_components: int = 300, spots: bool = False, classic: Reducer | None = None
    ) -> None:
        self.length = length
        self.n_components = n_components
        self.spots = spots
        self.classic = classic

    def freeze(self, X: Array, y: Array) -> SideBySide:
        start = X.shape[1] - self.length
        middle = start + summarised(self.length)
        steps = [self._classic(X[:, :start], y), Summaries(self.n_components).freeze(X[:, start:middle], y)]
        steps += [fit_peak(X[:, middle:].reshape(len(X), SPOTS, -1), y)] if self.spots else []
        return SideBySide(np.array([0, start, middle, X.shape[1]])[: len(steps) + 1], tuple(steps))

    def _classic(self, X: Array, y: Array) -> Step:
        if self.classic is None:
            return Chain(())
        step = self.classic.freeze(X, y)
        features = step(X)
        gain = np.sqrt(_CLASSIC_SHARE / (features.var(axis=0).sum() + 1e-12))
        return Chain((step, Standardise(features.mean(axis=0), np.full(features.shape[1], gain))))


class Without(Reducer):
    """Leave out the columns at these `places`, and all beyond the first `most`."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {"places": [tuple], "most": [COUNT, None]}

    def __init__(self, places: tuple[int, ...] = (), most: int | None = None) -> None:
        self.places = places
        self.most = most

    def freeze(self, X: Array, y: Array) -> Take:
        return Take(np.delete(np.arange(X.shape[1]), self.places)[: self.most])
