"""Fit probabilities, and the cuts behind `plausible`, to held-out answers."""

import numpy as np
from scipy.optimize import minimize

from overread.arrays import Array, log_softmax
from overread.frozen.predictors import Calibration

_CASES_FOR_AN_OFFSET = 9  # with fewer, an offset would only learn the luck of the folds
_LEAST_SLOPE = 0.05  # per standard deviation: scores that predict nothing still order the candidates


def calibrate(scores: Array, y: Array, patients: int) -> Calibration:
    """Platt scaling for any number of classes: one slope, and an offset for each well-filled class.

    By Laplace's rule of succession, no probability exceeds (patients + 1) / (patients + 2).
    """
    n, classes = scores.shape
    doubt = min(classes / ((classes - 1) * (patients + 2)), 0.9)
    centred = scores - scores.mean(axis=1, keepdims=True)
    if not centred.any():
        return Calibration(1.0, np.zeros(classes), doubt)
    spread = centred.std()
    centred /= spread
    target = np.full((n, classes), doubt / classes)
    target[np.arange(n), y] += 1 - doubt
    # Offsets sum to zero over the well-filled classes, or they would all rise and bury the others.
    filled = np.bincount(y, minlength=classes) >= _CASES_FOR_AN_OFFSET
    basis = np.eye(classes)[filled] - filled / max(filled.sum(), 1)

    def loss(values: Array) -> tuple[float, Array]:
        slope, free = values[0], values[1:]
        logs = log_softmax(slope * centred + free @ basis)
        error = np.exp(logs) - target
        gradient = np.append((error * centred).sum(), basis @ error.sum(axis=0) + free)
        return (free @ free / 2 - (target * logs).sum()) / n, gradient / n

    bounds = [(_LEAST_SLOPE, None)] + [(None, None)] * len(basis)
    best = minimize(loss, np.append(1.0, np.zeros(len(basis))), jac=True, method="L-BFGS-B", bounds=bounds).x
    return Calibration(float(best[0] / spread), best[1:] @ basis, doubt)


def conformal_cuts(probabilities: Array, y: Array, coverage: float) -> Array:
    """For each class, the least probability at which it is plausible.

    A class's own held-out cases set its cut. When they are too few for this coverage, all cases do,
    and when those are too few nothing is ruled out.
    """

    def cut(values: Array, otherwise: float) -> float:
        missed = int((len(values) + 1) * (1 - coverage) + 1e-9)
        return float(np.sort(values)[missed - 1]) if missed else otherwise

    of_truth = probabilities[np.arange(len(y)), y]
    pooled = cut(of_truth, 0.0)
    return np.array([cut(of_truth[y == label], pooled) for label in range(probabilities.shape[1])])
