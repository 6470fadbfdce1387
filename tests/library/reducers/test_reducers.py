import numpy as np
import pytest
from sklearn import decomposition
from sklearn.utils.estimator_checks import check_estimator

from overread.reducers import (
    PCA,
    BestSubset,
    BestVariable,
    Discriminants,
    Encoder,
    FisherRanking,
    InTurn,
    KMeansFilter,
    Leading,
    RegressOut,
    SubsetEnumeration,
)
from overread.reducers.ranking import fisher_ratios


@pytest.mark.parametrize(
    "reducer",
    [
        PCA(),
        PCA(2, residual=True),
        FisherRanking(2),
        Leading(2),
        RegressOut(PCA()),
        Encoder(logs=True),
        BestVariable(),
        BestSubset(),
        SubsetEnumeration(2),
        Discriminants(),
        KMeansFilter(),
        InTurn((KMeansFilter(), Discriminants())),
    ],
    ids=str,
)
def test_passes_scikit_learns_checks(reducer):
    assert {check["status"] for check in check_estimator(reducer, on_skip=None)} <= {"passed", "skipped"}


@pytest.mark.parametrize("shape", [(60, 8), (20, 3000)], ids=["tall", "wide"])
def test_pca_agrees_with_scikit_learn(shape):
    X, new = np.random.default_rng(0).normal(size=(2, *shape))
    expected = decomposition.PCA(5, svd_solver="full").fit(X)
    ours = PCA(5, residual=True).fit(X).transform(new)
    np.testing.assert_allclose(ours[:, :5], expected.transform(new), atol=1e-8)
    rebuilt = expected.inverse_transform(expected.transform(new))
    np.testing.assert_allclose(ours[:, 5], np.linalg.norm(new - rebuilt, axis=1))


def test_pca_keeps_no_component_without_variance():
    X = np.random.default_rng(0).normal(size=(6, 100))
    assert PCA().fit_transform(np.vstack([X, X])).shape == (12, 5)


def test_fisher_ratio_is_the_squared_gap_over_the_summed_variances():
    X, y = np.array([[0, 0], [2, 1], [5, 0], [9, 1.0]]), np.array([0, 0, 1, 1])
    np.testing.assert_allclose(fisher_ratios(X, y), [36 / (1 + 4), 0], rtol=1e-6)
    np.testing.assert_array_equal(FisherRanking(1).fit_transform(X[:, ::-1], y), X[:, :1])


def test_encoder_fills_gaps_from_the_training_cases_alone():
    encoder = Encoder(categorical=(1,)).fit([[1, 0], [2, 0], [9, 1], [np.nan, 0]])
    gaps, median = encoder.transform([[np.nan, np.nan], [2, 1]])
    assert gaps[0] == median[0]
    np.testing.assert_allclose([gaps[1:], median[1:]], [[0, 0], [-0.75, 0.75]])
