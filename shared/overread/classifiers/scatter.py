"""The pooled within-class covariance behind LDA and the Mahalanobis distance."""

import numpy as np
from sklearn.covariance import ledoit_wolf_shrinkage

from overread.arrays import Array, class_means

_LEAST_SHRINKAGE = 1e-6  # keeps collinear columns invertible


def whitener(X: Array, y: Array, shrinkage: float | None) -> Array:
    """W for which X @ W has the identity as its within-class covariance.

    The covariance is shrunk towards a sphere, by Ledoit and Wolf's estimate unless `shrinkage` is given.
    """
    residuals = (X - class_means(X, y)[y])[np.bincount(y)[y] > 1]
    if not residuals.any():
        return np.eye(X.shape[1]) / (np.sqrt(X.var(axis=0).mean()) or 1.0)
    freedom = len(X) - y.max() - 1
    if shrinkage is None:
        # The estimate collapses to 0 for a few pairs, whose residuals mirror each other.
        estimate = ledoit_wolf_shrinkage(residuals, assume_centered=True)
        shrinkage = max(estimate, 1 - freedom / X.shape[1], X.shape[1] / (X.shape[1] + freedom**2))
    shrinkage = max(shrinkage, _LEAST_SHRINKAGE)
    variances, axes = np.linalg.eigh(residuals.T @ residuals / freedom)
    return np.asarray(axes / np.sqrt((1 - shrinkage) * variances + shrinkage * variances.mean()))
