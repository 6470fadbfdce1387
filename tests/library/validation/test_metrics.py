import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn import metrics as reference

from overread.validation import metrics

random = np.random.default_rng(0)
P = softmax(2 * random.normal(size=(3000, 4)), axis=1)
Y = (P.cumsum(axis=1) < random.random((3000, 1))).sum(axis=1)
EACH = np.arange(3000)


def test_figures_agree_with_scikit_learn():
    figures = metrics.figures("", list("abcd"), Y, EACH, EACH, P, ordered=True)
    predicted = P.argmax(axis=1)
    expected = {
        "accuracy": reference.accuracy_score(Y, predicted),
        "balanced_accuracy": reference.balanced_accuracy_score(Y, predicted),
        "auc": reference.roc_auc_score(Y, P, multi_class="ovr"),
        "brier": reference.brier_score_loss(Y, P),
        "top_2": reference.top_k_accuracy_score(Y, P, k=2),
        "top_3": reference.top_k_accuracy_score(Y, P, k=3),
        "kappa": reference.cohen_kappa_score(Y, predicted, weights="quadratic"),
    }
    assert {name: getattr(figures, name).value for name in expected} == pytest.approx(expected)
    assert figures.per_class["b"].sensitivity.value == reference.recall_score(Y == 1, predicted == 1)
    assert figures.per_class["b"].ppv.value == reference.precision_score(Y == 1, predicted == 1)


def test_the_slope_is_one_when_calibrated_and_less_when_overconfident():
    assert metrics.calibration_slope(P, Y, EACH).value == pytest.approx(1, abs=0.06)
    assert metrics.calibration_slope(softmax(2 * np.log(P), axis=1), Y, EACH).high < 0.6


def test_a_proportion_has_wilsons_interval():
    ours = metrics.proportion(np.arange(40) < 33, np.arange(40))
    assert (ours.low, ours.high) == pytest.approx(binomtest(33, 40).proportion_ci(method="wilson"))


def test_copies_of_a_patient_do_not_narrow_an_interval():
    patients = np.repeat(np.arange(40), 10)
    once, copied = metrics.proportion(np.arange(40) < 33, np.arange(40)), metrics.proportion(patients < 33, patients)
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high), abs=0.005)


def test_an_undefined_figure_is_null():
    separated = np.array([[0.9, 0.1], [0.8, 0.2], [0.3, 0.7], [0.1, 0.9]])
    figures = metrics.figures("", ["a", "b"], np.array([0, 0, 1, 1]), EACH[:4], EACH[:4], separated)
    assert figures.calibration_slope.value is None
    assert figures.auc.value == 1
    assert figures.auc.low < 0.6
