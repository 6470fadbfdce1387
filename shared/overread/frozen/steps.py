"""Frozen steps: each maps a (cases, inputs) matrix to a (cases, outputs) matrix."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from overread.arrays import Array
from overread.frozen.storage import Part

_NUMBERS_AT_ONCE = 20_000_000


class Step(Part, ABC):
    @abstractmethod
    def __call__(self, X: Array) -> Array: ...


@dataclass(frozen=True, eq=False)
class Chain(Step):
    kind = "chain"
    steps: tuple[Step, ...]

    def __call__(self, X: Array) -> Array:
        for step in self.steps:
            X = step(X)
        return X


@dataclass(frozen=True, eq=False)
class Take(Step):
    kind = "take"
    columns: Array

    def __call__(self, X: Array) -> Array:
        return X[:, self.columns]


@dataclass(frozen=True, eq=False)
class Affine(Step):
    kind = "affine"
    weights: Array
    offsets: Array

    def __call__(self, X: Array) -> Array:
        return np.asarray(X @ self.weights + self.offsets)


@dataclass(frozen=True, eq=False)
class Standardise(Step):
    kind = "standardise"
    centres: Array
    gains: Array

    def __call__(self, X: Array) -> Array:
        return np.asarray((X - self.centres) * self.gains)


@dataclass(frozen=True, eq=False)
class Subspace(Step):
    """Coordinates on orthonormal `components`, then optionally the distance from their span."""

    kind = "subspace"
    mean: Array
    components: Array
    residual: bool

    def __call__(self, X: Array) -> Array:
        if len(X) > 1 and X.size > _NUMBERS_AT_ONCE:
            return np.vstack([self(half) for half in np.array_split(X, 2)])
        centred = X - self.mean
        coordinates = np.asarray(centred @ self.components.T, np.float64)
        if not self.residual:
            return coordinates
        left = np.square(centred).sum(axis=1, dtype=np.float64) - np.square(coordinates).sum(axis=1)
        return np.column_stack([coordinates, np.sqrt(np.maximum(left, 0))])


@dataclass(frozen=True, eq=False)
class Residuals(Step):
    """What the last `covariates` inputs, once encoded, leave unexplained of the others."""

    kind = "residuals"
    covariates: int
    encode: Step
    slopes: Array

    def __call__(self, X: Array) -> Array:
        explained = self.encode(X[:, -self.covariates :].astype(float)).astype(X.dtype) @ self.slopes
        return np.asarray(np.subtract(X[:, : -self.covariates], explained, out=explained))


@dataclass(frozen=True, eq=False)
class Encode(Step):
    """A table's variables as comparable numbers.

    Output j comes from input `sources[j]`: the number itself where `levels[j]` is NaN, and otherwise
    whether the input is that category. A missing input gives `fills[j]`. Where `knees[j]` is positive
    the number becomes asinh(x / knee), which is a logarithm above the knee. Then it is standardised.
    """

    kind = "encode"
    sources: Array
    levels: Array
    fills: Array
    knees: Array
    centres: Array
    gains: Array

    def __call__(self, X: Array) -> Array:
        inputs, (indicators, bent, knees) = X[:, self.sources], self._special
        values = np.where(indicators, inputs == self.levels, inputs) if indicators is not None else inputs
        np.copyto(values, self.fills, where=np.isnan(inputs))
        if len(bent):
            values[:, bent] = np.arcsinh(values[:, bent] / knees)
        values -= self.centres
        values *= self.gains
        return values

    @cached_property
    def _special(self) -> tuple[Array | None, Array, Array]:
        """Which outputs stand for a category, if any. And those that have a knee, with it."""
        indicators, bent = ~np.isnan(self.levels), np.flatnonzero(self.knees > 0)
        return indicators if indicators.any() else None, bent, self.knees[bent]

    @cached_property
    def typical(self) -> Array:
        """The outputs of a row that is all gaps."""
        return np.asarray(self(np.full((1, self.sources.max() + 1), np.nan))[0])

    def names(self, variables: Sequence[str], categories: Sequence[Sequence[str] | None]) -> list[str]:
        """A name for each output, such as `age` or `smoking = never`."""
        return [
            variables[source] if np.isnan(level) else f"{variables[source]} = {(categories[source] or ())[int(level)]}"
            for source, level in zip(self.sources, self.levels, strict=True)
        ]
