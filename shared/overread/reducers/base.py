"""What all reducers share."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from overread.arrays import Array
from overread.frozen.steps import Chain, Step


class Reducer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass gives `freeze`. Fitting stores its result as `step_`."""

    needs_labels: ClassVar[bool] = False
    takes_missing: ClassVar[bool] = False

    @abstractmethod
    def freeze(self, X: Array, y: Array) -> Step:
        """Fit to checked (cases, columns) data and class numbers, leaving the estimator unchanged."""

    def learn(self, X: Array, y: Array) -> tuple[Step, Array]:
        """The frozen step, and the training cases that what follows it should learn from."""
        return self.freeze(X, y), np.arange(len(X))

    def fit(self, X: Any, y: Any = None) -> Self:
        self._validate_params()
        if self.needs_labels:
            X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite=self._finite)
            y = np.unique(y, return_inverse=True)[1]
        else:
            X = validate_data(self, X, dtype=np.float64, ensure_all_finite=self._finite)
        self.step_ = self.freeze(X, y)
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.step_(validate_data(self, X, dtype=np.float64, reset=False, ensure_all_finite=self._finite))

    @property
    def _finite(self) -> bool | str:
        return "allow-nan" if self.takes_missing else True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.needs_labels
        tags.input_tags.allow_nan = self.takes_missing
        return tags


def reduce_cases(reducer: Reducer | None, features: Array, y: Array) -> tuple[Chain, Array, Array]:
    """The reducer's step, and the features and classes that it leaves to learn from."""
    if reducer is None:
        return Chain(()), features, y
    step, kept = reducer.learn(features, y)
    return Chain((step,)), step(features[kept]), y[kept]
