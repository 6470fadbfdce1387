"""What every classifier must do."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from overread.classifiers import KNN, LDA, SVM, Grades, Logistic, MixtureOfExperts, RobustLP
from overread.frozen.storage import dump_part, load_part

CLASSIFIERS = [
    KNN(),
    KNN(k=5, distance="mahalanobis"),
    SVM(),
    SVM("rbf"),
    LDA(),
    Logistic(),
    RobustLP(),
    RobustLP(l1=0.01, max_depth=3),
    MixtureOfExperts(),
]


@pytest.fixture(params=CLASSIFIERS, ids=str)
def classifier(request):
    return clone(request.param)


def two_clouds(n, seed):
    random = np.random.default_rng(seed)
    y = (random.random(n) < 0.3).astype(int)
    return random.normal(size=(n, 3)) + 1.5 * y[:, None] * [1, 0, 0], y


def test_passes_scikit_learns_checks(classifier):
    assert {check["status"] for check in check_estimator(classifier, on_skip=None)} <= {"passed", "skipped"}


def test_the_classifier_of_grades_passes_them_too():
    assert {check["status"] for check in check_estimator(Grades(), on_skip=None)} <= {"passed", "skipped"}


def test_tells_three_wines_apart(classifier):
    assert cross_val_score(make_pipeline(StandardScaler(), classifier), *load_wine(return_X_y=True)).mean() > 0.9


def test_probabilities_come_true_on_new_cases(classifier):
    X, y = two_clouds(6000, seed=1)
    p = classifier.fit(*two_clouds(1500, seed=0)).predict_proba(X)[:, 1]
    for third in np.array_split(np.argsort(p), 3):
        assert p[third].mean() == pytest.approx(y[third].mean(), abs=0.06)


def test_copies_of_a_patient_do_not_make_it_confident(classifier):
    random = np.random.default_rng(0)
    patients = np.repeat(np.arange(60), 5)
    X = random.normal(size=(60, 20))[patients] + random.normal(scale=0.01, size=(300, 20))
    p = classifier.fit(X, patients % 2, groups=patients).predict_proba(random.normal(size=(200, 20)))
    assert p.max(axis=1).mean() < 0.68


def test_a_tiny_cohort_never_claims_certainty(classifier):
    X = np.array([[0, 0], [0, 1], [1, 0], [9, 9], [9, 8], [8, 9.0]])
    assert classifier.fit(X, list("aaabbb")).predict_proba(X * 5).max() <= 7 / 8 + 1e-12


def test_a_class_of_one_case_can_win(classifier):
    X = np.array([[-3, 0], [-3, 0.4], [-3.4, 0], [3, 0], [3, 0.4], [3.4, 0], [0, 6]])
    assert classifier.fit(X, list("aaabbbc")).predict([[0, 6.1]]) == ["c"]


def test_its_frozen_form_survives_storage(classifier):
    X, y = two_clouds(80, seed=0)
    predictor = classifier.fit(X, y).predictor_
    np.testing.assert_allclose(load_part(dump_part(predictor))(X), predictor(X), atol=1e-12)
