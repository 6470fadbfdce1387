import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn import metrics as reference

from overread.validation import comparing, intervals, metrics
from tests.samples import wdbc

random = np.random.default_rng(0)
P = softmax(2 * random.normal(size=(3000, 4)), axis=1)
Y = (P.cumsum(axis=1) < random.random((3000, 1))).sum(axis=1)
EACH = np.arange(3000)


def test_figures_agree_with_scikit_learn():
    figures = metrics.figures(list("abcd"), Y, EACH, P, P > 0.1, ordered=True)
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
    ours = intervals.proportion(np.arange(40) < 33, np.arange(40))
    assert (ours.low, ours.high) == pytest.approx(binomtest(33, 40).proportion_ci(method="wilson"))


def test_copies_of_a_patient_do_not_narrow_an_interval():
    patients = np.repeat(np.arange(40), 10)
    once, copied = (
        intervals.proportion(np.arange(40) < 33, np.arange(40)),
        intervals.proportion(patients < 33, patients),
    )
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high), abs=0.005)


def test_an_undefined_figure_is_null():
    separated = np.array([[0.9, 0.1], [0.8, 0.2], [0.3, 0.7], [0.1, 0.9]])
    figures = metrics.figures(["a", "b"], np.array([0, 0, 1, 1]), EACH[:4], separated, separated > 0.5)
    assert figures.calibration_slope.value is None
    assert figures.auc.value == 1
    assert figures.auc.low < 0.6


def test_auc_intervals_and_comparisons_agree_with_proc():
    """The expected values are those of ci.auc and roc.test, both with method="delong", in R's pROC 1.18."""
    frame = wdbc()[:200]
    y = (frame.label == "malignant").to_numpy(int)
    texture, smoothness = (np.outer(frame[name], [-1, 1]) for name in ("mean texture", "mean smoothness"))
    assert [*dict(metrics.auc(texture, y, EACH[:200])).values()] == pytest.approx(
        [0.8156550, 0.7575148, 0.8737953], abs=1e-6
    )
    difference = comparing.compare("", texture, smoothness, y, EACH[:200], None).auc_difference
    assert [difference.low, difference.high, difference.p] == pytest.approx([0.0499166, 0.2531684, 0.0034706], abs=1e-6)


def test_mcnemars_test_is_exact():
    ours, theirs = np.repeat([[1, 0, 1, 0], [0, 1, 1, 0]], [12, 3, 30, 5], axis=1).astype(bool)
    difference = comparing.paired_proportions(ours, theirs, EACH[:50])
    assert (difference.value, difference.p) == pytest.approx((9 / 50, binomtest(3, 15).pvalue))


def test_the_face_papers_table_recomputes(data):
    names = {"type1_error": "false_positive_rate", "type2_error": "false_negative_rate"}
    names |= {"lr_pos": "lr_positive", "lr_neg": "lr_negative"}
    table = pd.read_csv(data / "tables/kuru-table3.csv").rename(columns=names)
    assert len(table) == 15
    for _, row in table.iterrows():
        ill, called = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [row.tp, row.fn, row.fp, row.tn], axis=1).astype(bool)
        for name, estimate in metrics.rates(ill, called, EACH[:92]):
            expected = None if np.isnan(row[name]) else pytest.approx(row[name], abs=0.0045 if "lr" in name else 6e-4)
            assert estimate.value == expected, (row.syndrome, name)
