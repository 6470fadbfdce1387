"""Ordered classes."""

import numpy as np
import pytest
from sklearn.metrics import recall_score, roc_auc_score

import overread
from overread import Case
from overread.classifiers import Grades
from overread.reducers.spots import fit_peak
from overread.validation.metrics import figures

GRADES = ["none", "mild", "moderate", "severe"]


def test_each_threshold_has_scikit_learns_figures():
    random = np.random.default_rng(0)
    y = random.integers(0, 4, 200)
    probabilities = np.array([random.dirichlet(1 + 3 * np.eye(4)[grade]) for grade in y])
    cuts = figures(GRADES, y, np.arange(200), probabilities, probabilities > 0, ordered=True).or_worse
    risk, cut = probabilities[:, 2:].sum(axis=1), cuts["moderate"]
    assert list(cuts) == GRADES[1:]
    assert cut.auc.value == pytest.approx(roc_auc_score(y >= 2, risk))
    assert [cut.specificity.value, cut.sensitivity.value] == pytest.approx(
        recall_score(y >= 2, risk > 0.5, average=None)
    )


def test_a_severe_case_is_flagged_when_moderate_is_the_positive_grade():
    random = np.random.default_rng(0)
    rows = [Case(str(n), label=GRADES[n % 4], measurements={"x": n % 4 + random.normal(0, 0.3)}) for n in range(120)]
    model = overread.train("table", rows, ordered=GRADES, positive="moderate", classifier="lda")
    well, severe = model.read({"x": 0}, {"x": 3.3}, sensitivity=0.9)
    assert (well.operating_point.flagged, severe.operating_point.flagged) == (False, True)
    assert (severe.operating_point.label, severe.or_worse["moderate"] > 0.95) == ("moderate or worse", True)
    assert "moderate or worse" in overread.report_html(model)


def test_grades_keeps_the_classes_in_order():
    random = np.random.default_rng(0)
    y = np.arange(200) % 4
    X = y[:, None] * [1, 0, 0] + random.normal(0, 0.4, (200, 3))
    along = np.linspace(-1, 4, 50)[:, None] * [1, 0, 0]
    predicted = Grades().fit(X, y).predict(along)
    assert (sorted(predicted), set(predicted)) == (list(predicted), {0, 1, 2, 3})


def test_a_peak_finds_the_one_telling_patch_in_fifty():
    random = np.random.default_rng(0)
    y, bags = np.arange(400) % 2, random.normal(size=(400, 50, 12))
    bags[y == 1, 7, 3] += 6
    peak = fit_peak(bags[:200], y[:200])
    assert roc_auc_score(y[200:], peak(bags[200:])[:, 0]) > 0.95
    assert np.mean(peak.scores(bags[201::2]).argmax(axis=1) == 7) > 0.9
