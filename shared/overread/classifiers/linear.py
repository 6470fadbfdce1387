"""Linear discriminant analysis and logistic regression."""

import warnings
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from overread.arrays import Array, class_means
from overread.classifiers.base import Classifier
from overread.classifiers.scatter import whitener
from overread.constraints import POSITIVE, SHARE
from overread.frozen.predictors import both_sides
from overread.frozen.steps import Affine
from overread.logistic import fit_logistic

_FEW_COLUMNS = 120  # above this, a step of Newton's method costs more than it saves


def fit_linear(estimator: Any, X: Array, y: Array) -> Affine:
    """Fit one of scikit-learn's linear classifiers, and keep only its weights."""
    with warnings.catch_warnings():
        # Held-out scores judge and calibrate the fit, whether or not the solver reached its tolerance.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        estimator.fit(X, y)
    return _affine(estimator.coef_, estimator.intercept_)


def _affine(coefficients: Array, intercepts: Array) -> Affine:
    return Affine(both_sides(coefficients.T), both_sides(intercepts[None])[0])


class LDA(Classifier):
    """Fisher's linear discriminants, with the covariance shrunk by `shrinkage` (estimated when None)."""

    kind = "lda"
    _parameter_constraints: ClassVar[dict[str, Any]] = {"shrinkage": [SHARE, None]}

    def __init__(self, shrinkage: float | None = None) -> None:
        self.shrinkage = shrinkage

    def freeze(self, X: Array, y: Array) -> Affine:
        white, centre = whitener(X, y, self.shrinkage), X.mean(axis=0)
        means = (class_means(X, y) - centre) @ white
        weights = white @ means.T
        priors = np.bincount(y) / len(y)
        return Affine(weights, np.log(priors) - (means**2).sum(axis=1) / 2 - centre @ weights)


class Logistic(Classifier):
    """Multinomial logistic regression with an L2 penalty of strength 1 / `C`."""

    kind = "logistic"
    _parameter_constraints: ClassVar[dict[str, Any]] = {"C": [POSITIVE]}

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def freeze(self, X: Array, y: Array) -> Affine:
        if y.max() > 1 or X.shape[1] > _FEW_COLUMNS:
            return fit_linear(LogisticRegression(C=self.C, max_iter=500), X, y)
        centre, ridge = X.mean(axis=0), np.append(np.full(X.shape[1], 1 / self.C), 1e-9)
        weights = fit_logistic(np.vstack([(X - centre).T, np.ones(len(X))]), y, np.zeros(len(ridge)), ridge)[1]
        return _affine(weights[None, :-1], weights[-1:] - centre @ weights[:-1])
