"""Fit probabilities to held-out scores."""

import numpy as np
from scipy.optimize import minimize

from overread.arrays import Array, log_softmax
from overread.frozen.predictors import Calibration

PATIENTS_TO_CALIBRATE = 9  # the fewest for which a 90% conformal set can rule a class out

# The slope is per typical spread of a case's scores.
_LEAST_SLOPE = 0.05  # scores that predict nothing still order the candidates
_USUAL_SLOPE = 5.0  # the scale of its prior, which keeps it finite when the classes separate


def calibrate(scores: Array, y: Array, patients: Array) -> Calibration:
    """Platt scaling for any number of classes: one slope, and an offset for each class with enough `patients`.

    No probability exceeds Laplace's (N + 1) / (N + 2) for a cohort of N patients, nor Jeffreys's
    (n + 1/2) / (n + 1) for a class of n that is too small to be calibrated alone.
    """
    n, classes = scores.shape
    filled = patients >= PATIENTS_TO_CALIBRATE
    doubt = 1 / (patients.sum() + 2)
    doubts = np.where(filled, doubt, np.maximum(doubt, 0.5 / (patients + 1)))
    centred = scores - scores.mean(axis=1, keepdims=True)
    if not centred.any():
        return Calibration(1.0, np.zeros(classes), doubts)
    spread = np.median(centred.std(axis=1)) or centred.std()  # one wild fold must not set the scale
    centred /= spread
    truth = np.eye(classes)[y]
    floor = doubt / (classes - 1)
    # Offsets sum to zero over the well-filled classes, or they would all rise and bury the others.
    filled &= np.bincount(y, minlength=classes) > 0
    basis = np.eye(classes)[filled] - filled / max(filled.sum(), 1)

    def loss(values: Array) -> tuple[float, Array]:
        slope, free = values[0], values[1:]
        sure = np.exp(log_softmax(slope * centred + free @ basis))
        likelihood = (1 - doubt - floor) * sure[np.arange(n), y] + floor
        error = (sure - truth) * (1 - floor / likelihood)[:, None]
        gradient = np.append((error * centred).sum() + slope / _USUAL_SLOPE**2, basis @ error.sum(axis=0) + free)
        return (((slope / _USUAL_SLOPE) ** 2 + free @ free) / 2 - np.log(likelihood).sum()) / n, gradient / n

    bounds = [(_LEAST_SLOPE, None)] + [(None, None)] * len(basis)
    best = minimize(loss, np.append(1.0, np.zeros(len(basis))), jac=True, method="L-BFGS-B", bounds=bounds).x
    return Calibration(float(best[0] / spread), best[1:] @ basis, doubts)
