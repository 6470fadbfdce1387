"""Learn what a telling patch looks like from labels of whole pictures (multiple-instance learning)."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from overread.arrays import Array
from overread.frozen.bags import Peak

_SHARPNESS, _PENALTY = 2.0, 1.0
_COMPONENTS, _SHRINKAGE, _SAMPLE = 256, 0.3, 6000


def fit_peak(bags: Array, grades: Array) -> Peak:
    """One linear score of a patch, whose soft maximum over each of the (cases, patches, numbers) bags is its grade.

    It is ridge regression among the patches' whitened principal components.
    """
    patches, targets = bags.reshape(-1, bags.shape[2]), (grades - grades.mean()) / grades.std()
    sample = patches[:: -(-len(patches) // _SAMPLE)]
    centred = sample - sample.mean(axis=0)
    variances, axes = np.linalg.eigh((centred.T @ centred / len(sample)).astype(float))
    white = (axes / np.sqrt(abs(variances) + _SHRINKAGE * variances.mean() + 1e-12))[:, -_COMPONENTS:]

    def loss(weights: Array) -> tuple[float, Array]:
        scores = _SHARPNESS * (patches @ (white @ weights).astype(patches.dtype)).reshape(len(bags), -1)
        peaks = logsumexp(scores, axis=1) / _SHARPNESS
        errors = peaks - peaks.mean() - targets
        pulls = (softmax(scores, axis=1) * errors[:, None] * 2 / len(bags)).ravel().astype(patches.dtype)
        return np.mean(errors**2) + _PENALTY * weights @ weights, pulls @ patches @ white + 2 * _PENALTY * weights

    best = minimize(loss, np.zeros(white.shape[1]), jac=True, method="L-BFGS-B", options={"maxiter": 15}).x
    raw = Peak((white @ best).astype(patches.dtype), _SHARPNESS, 0.0, 1.0)
    return Peak(raw.weights, _SHARPNESS, float(raw(bags).mean()), float(grades.std()))
