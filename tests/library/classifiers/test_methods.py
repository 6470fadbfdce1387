"""Each method against an independent statement of it."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from overread.classifiers import KNN, LDA, SVM, Logistic, MixtureOfExperts, RobustLP
from overread.classifiers.robust_lp import robust_plane

X, y = make_classification(150, 6, weights=[0.7], flip_y=0.1, n_redundant=0, random_state=0)
NEW = np.random.default_rng(0).normal(size=(200, 6))


def test_one_neighbour_is_the_nearest_neighbour_rule():
    np.testing.assert_array_equal(KNN().freeze(X, y)(NEW).argmax(1), KNeighborsClassifier(1).fit(X, y).predict(NEW))


def test_mahalanobis_uses_the_pooled_covariance():
    pooled = sum(np.cov(X[y == c].T) * ((y == c).sum() - 1) for c in (0, 1)) / (len(y) - 2)
    nearest = cdist(NEW, X, "mahalanobis", VI=np.linalg.inv(pooled)).argmin(1)
    scores = KNN(distance="mahalanobis", shrinkage=0).freeze(X, y)(NEW)
    np.testing.assert_array_equal(scores.argmax(1), y[nearest])


def test_frozen_kernel_gives_libsvms_decision_values():
    scores = SVM("rbf", C=3).freeze(X, y)(NEW)
    expected = SVC(C=3, gamma=1 / X.var(axis=0).sum()).fit(X, y).decision_function(NEW)
    np.testing.assert_allclose(scores[:, 1] - scores[:, 0], expected, atol=1e-8)


def test_newtons_logistic_regression_agrees_with_scikit_learn():
    expected = LogisticRegression(C=0.3, tol=1e-10).fit(X + 50, y).decision_function(NEW + 50)
    np.testing.assert_allclose(Logistic(C=0.3).freeze(X + 50, y)(NEW + 50) @ [-1, 1], expected, atol=2e-3)


def test_lda_agrees_with_scikit_learn():
    X, y = load_iris(return_X_y=True)
    np.testing.assert_array_equal(
        LDA(shrinkage=0).freeze(X, y)(X).argmax(1), LinearDiscriminantAnalysis().fit(X, y).predict(X)
    )


@pytest.mark.parametrize("l1", [0, 0.05])
def test_the_plane_reaches_the_optimum_of_the_papers_primal(l1):
    n, d = X.shape
    sign, cost = 2 * y - 1, 1 / np.bincount(y)[y]
    signed = sign[:, None] * X
    primal = linprog(
        np.r_[np.full(2 * d, l1), 0, cost],
        A_ub=-np.column_stack([signed, -signed, sign, np.eye(n)]),
        b_ub=-np.ones(n),
        bounds=[(0, None)] * (2 * d) + [(None, None)] + [(0, None)] * n,
    )
    plane = robust_plane(X, y == 1, l1)
    reached = cost @ np.maximum(0, 1 - sign * (X @ plane[:-1] + plane[-1])) + l1 * np.abs(plane[:-1]).sum()
    assert reached == pytest.approx(primal.fun, rel=1e-6)


def test_the_l1_term_drops_useless_features():
    assert (np.abs(robust_plane(X, y == 1, 0.2)[:-1]) < 1e-9).sum() >= 4


def test_recursive_planes_carve_a_corner_that_one_plane_cannot():
    points = np.random.default_rng(0).uniform(-1, 1, (1200, 2))
    corner = ((points[:, 0] > -0.3) & (points[:, 1] > -0.3)).astype(int)
    one, many = (
        RobustLP(max_depth=d).fit(points[:600], corner[:600]).score(points[600:], corner[600:]) for d in (1, 8)
    )
    assert one < 0.88
    assert many > 0.93


def test_experts_find_subgroups_in_which_a_variable_acts_oppositely():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 3))
    y = random.random(2000) < 1 / (1 + np.exp(-5 * X[:, 1] * np.sign(X[:, 0])))
    mixture, logistic = (c.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) for c in (MixtureOfExperts(), Logistic()))
    assert mixture > 0.85
    assert logistic < 0.6
