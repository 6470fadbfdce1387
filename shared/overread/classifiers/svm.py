"""Support vector machines."""

from typing import Any, ClassVar

import numpy as np
from sklearn.svm import SVC, LinearSVC

from overread.arrays import Array, targets
from overread.classifiers.base import Classifier
from overread.classifiers.linear import fit_linear
from overread.constraints import POSITIVE, one_of
from overread.frozen.predictors import Kernel
from overread.frozen.steps import Step


class SVM(Classifier):
    """A linear or RBF support vector machine for each class against the rest.

    The RBF kernel is exp(-`gamma` |a - b|^2 / total variance), so `gamma` does not depend on units.
    """

    kind = "svm"
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "kernel": [one_of("linear", "rbf")],
        "C": [POSITIVE],
        "gamma": [POSITIVE],
    }

    def __init__(self, kernel: str = "linear", C: float = 1.0, gamma: float = 1.0) -> None:
        self.kernel = kernel
        self.C = C
        self.gamma = gamma

    def freeze(self, X: Array, y: Array) -> Step:
        if self.kernel == "linear":
            return fit_linear(LinearSVC(C=self.C, dual=False), X, y)
        gamma = float(self.gamma / (X.var(axis=0).sum() or 1.0))
        machines = [SVC(C=self.C, gamma=gamma).fit(X, target) for target in targets(y)]
        weights = np.zeros((len(X), len(machines)))
        for column, machine in enumerate(machines):
            weights[machine.support_, column] = machine.dual_coef_[0]
        used = weights.any(axis=1)
        return Kernel(X[used], gamma, weights[used], np.array([m.intercept_[0] for m in machines]))
