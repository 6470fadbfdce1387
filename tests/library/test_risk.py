from itertools import combinations

import numpy as np
import pytest
from scipy.stats import ttest_ind
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from overread.classifiers import MixtureOfExperts
from overread.reducers.subset import best_subset
from overread.report.cohort import group_test
from overread.risk.odds import log_odds
from tests.samples import clinic, subgroups


@pytest.mark.parametrize("seed", range(4))
def test_the_best_subset_is_the_best_of_all_subsets(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(300, 7)) + random.normal(size=(300, 1))
    y = X @ random.normal(scale=0.5, size=7) + random.logistic(size=300) > 0

    def bic(kept):
        fitted = LogisticRegression(C=1e9, tol=1e-8).fit(X[:, kept], y).predict_proba(X[:, kept])
        return 600 * log_loss(y, fitted) + (len(kept) + 1) * np.log(300)

    expected = min((kept for size in range(1, 8) for kept in combinations(range(7), size)), key=bic)
    found = best_subset(X, y)
    assert (found.variables, found.bic, found.exact) == (expected, pytest.approx(bic(expected), abs=0.01), True)
    assert found.fits < 64
    assert not best_subset(X, y, max_fits=2).exact


def test_a_subset_can_be_chosen_inside_the_folds(train):
    model = train(clinic(200), classifier="lda", options={"subset": True})
    assert model.reliance[model.variables.names.index("age")] < 1e-9


def test_an_odds_ratio_has_woolfs_interval_and_copies_do_not_narrow_it():
    exposed, ill = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [30, 70, 15, 85], axis=1)
    reach = np.exp(1.959964 * np.sqrt(1 / 30 + 1 / 70 + 1 / 15 + 1 / 85))
    for copies in (1, 4):
        X, y, groups = (np.repeat(each, copies, axis=0) for each in (exposed[:, None] * 1.0, ill, np.arange(200)))
        [odds], _ = log_odds(MixtureOfExperts(1, C=1e6).freeze(X, y), X, y, groups, 1)
        expected = 30 * 85 / (70 * 15) * np.array([1, 1 / reach, reach])
        assert [*dict(odds.ratio(np.ones(1))).values()] == pytest.approx(expected, rel=0.01)


def test_the_experts_and_the_gates_intervals_cover_the_truth():
    covered = []
    for seed in range(25):
        frame = subgroups(4000, seed)
        X, y = frame[list("abc")].to_numpy(), frame.label.to_numpy()
        experts, [gate] = log_odds(MixtureOfExperts(C=20).freeze(X, y), X, y, np.arange(4000), 1)
        side = int(np.sign(gate.weights[0]))
        for odds, truth in zip([*experts[::side], gate], [[0, 2, 0], [0, -1, 1.5], [4 * side, 0, 0]], strict=True):
            ratios = map(odds.ratio, np.eye(3))
            covered += [ratio.low < np.exp(each) < ratio.high for ratio, each in zip(ratios, truth, strict=True)]
    assert 0.9 < np.mean(covered) < 0.99


def test_two_groups_are_compared_by_welchs_t_test():
    values, y = np.random.default_rng(0).normal(size=50) * np.repeat([1, 4], 25), np.repeat([0, 1], 25)
    assert group_test(values, y, False) == pytest.approx(ttest_ind(values[:25], values[25:], equal_var=False).pvalue)
