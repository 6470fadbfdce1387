"""What all classifiers share: checked input, a frozen predictor and its calibration."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from overread.arrays import Array
from overread.frozen.steps import Step
from overread.validation.calibration import calibrate
from overread.validation.folds import deal_folds, patients_by_class, splits


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass gives `freeze`. Fitting stores it as `predictor_`, beside `calibration_`."""

    kind: ClassVar[str]

    @abstractmethod
    def freeze(self, X: Array, y: Array) -> Step:
        """Fit to checked (cases, features) data, leaving the estimator unchanged.

        `y` holds every class number from 0 up. The result gives uncalibrated (cases, classes) scores.
        """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit, and calibrate on held-out scores. Cases with equal `groups` are held out together."""
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        check_consistent_length(y, groups)
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y holds only one class; a classifier needs at least two.")
        groups = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        folds = deal_folds(y, groups, seed=0)
        scores = np.zeros((len(y), len(self.classes_)))
        for train, test in splits(folds):
            scores[test] = self.freeze(X[train], y[train])(X[test])
        self.predictor_ = self.freeze(X, y)
        self.calibration_ = calibrate(scores[folds >= 0], y[folds >= 0], patients_by_class(y, groups))
        return self

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.calibration_(self.predictor_(validate_data(self, X, dtype=np.float64, reset=False)))

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])
