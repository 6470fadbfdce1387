"""Logistic regression of two classes by Newton's method, which takes a handful of steps where columns are few."""

import numpy as np
from scipy.special import expit

from overread.arrays import Array


def fit_logistic(Z: Array, y: Array, weights: Array, ridge: Array) -> tuple[float, Array, Array]:
    """From starting `weights` on (columns, cases) data: the penalised deviance, the weights and their covariance.

    The penalty is `ridge @ weights**2`. scikit-learn spends ten times as long as this on checking and dispatching.
    """
    best = np.inf
    step = np.zeros(len(weights))
    for _ in range(100):
        scores = weights @ Z
        deviance = (
            2 * (np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores))) - y * scores).sum() + ridge @ weights**2
        )
        if deviance > best + 1e-9:  # overshot
            step /= 2
            weights = weights - step
            continue
        best, p = deviance, expit(scores)
        scaled = Z * np.sqrt(p * (1 - p))
        covariance = np.linalg.inv(scaled @ scaled.T + np.diag(ridge))
        gradient = Z @ (y - p) - ridge * weights
        step = covariance @ gradient
        weights, gain = weights + step, step @ gradient
        if gain < 1e-3:
            return best - gain, weights, covariance
    return best, weights, covariance
