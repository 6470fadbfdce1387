import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from overread.classifiers import LDA
from overread.frozen.storage import dump_part, load_part
from overread.plan import Plan
from overread.reducers import Discriminants, Encoder, InTurn, KMeansFilter, PartVotes, SubsetEnumeration
from overread.reducers.discriminants import scatter, separability, structure_coefficients
from overread.validation.nested import validate
from overread.validation.schemes import choose_scheme
from overread.validation.search import Cohort, Recipe

X, y = load_iris(return_X_y=True)


def test_scatter_adds_up_and_the_criterion_is_pillais_trace():
    np.testing.assert_allclose(sum(scatter(X, y)), 149 * np.cov(X.T))
    assert separability(X, y) == pytest.approx([1.1919], abs=1e-3)  # R: summary(manova(iris))


def test_discriminants_are_fishers_and_keep_all_the_separability():
    ours, theirs = Discriminants().fit_transform(X, y), LinearDiscriminantAnalysis().fit_transform(X, y)
    np.testing.assert_allclose(np.abs(np.corrcoef(ours.T, theirs.T)[[0, 1], [2, 3]]), 1)
    assert separability(ours, y) == pytest.approx(separability(X, y))
    assert np.abs(structure_coefficients(X, ours, y))[:, 0].argmax() == 2  # petal length


def test_enumeration_finds_a_pair_that_only_works_together():
    random = np.random.default_rng(0)
    labels, noise, data = np.arange(400) % 2, 5 * random.normal(size=400), random.normal(size=(400, 6))
    data[:, :2] += 0.6 * labels[:, None]
    data[:, 3], data[:, 5] = noise + labels + 0.2 * data[:, 3], noise
    assert SubsetEnumeration(2).freeze(data, labels).columns.tolist() == [3, 5]


def test_the_filter_drops_mislabelled_training_cases_and_no_others():
    labels = np.arange(60) % 2
    data = np.random.default_rng(0).normal(size=(60, 2)) + 10 * labels[:, None]
    labels[:4] = 1 - labels[:4]
    step, kept = KMeansFilter().learn(data, labels)
    assert kept.tolist() == list(range(4, 60))
    np.testing.assert_array_equal(step(data), data)


def accuracy(recipe, inputs, labels):
    cohort = Cohort({"": inputs}, labels, np.arange(len(labels)))
    scheme = choose_scheme(Plan(validation="k-fold"), labels, cohort.groups, None)
    validated = validate([recipe], [], cohort, scheme, 0, lambda *_: None)
    assert (validated.folds >= 0).all()
    return (validated.probabilities[0, 0].argmax(axis=1) == labels).mean()


PAPER = InTurn((KMeansFilter(), SubsetEnumeration(2), Discriminants()))


def test_the_filter_does_not_flatter_noise():
    data = np.random.default_rng(0).normal(size=(900, 5))
    assert accuracy(Recipe("", Encoder(), PAPER, LDA()), data, np.arange(900) % 3) == pytest.approx(1 / 3, abs=0.05)


def test_parts_vote_with_features_of_their_own_group():
    """Groups 0 and 1 move in opposite directions, so their pooled parts would say nothing."""
    random, labels = np.random.default_rng(0), np.arange(120) % 2
    bags = random.normal(size=(120, 20, 4))
    bags[..., 0] = np.arange(20) % 2
    bags[..., 1] += labels[:, None] * (2 * bags[..., 0] - 1)
    bags[::3, 12:] = np.nan
    bags = bags.reshape(120, -1)
    votes = PartVotes(width=4, groups=3, reducer=PAPER)
    assert accuracy(Recipe("", votes, None, LDA()), bags, labels) > 0.9
    frozen = votes.freeze(bags, labels)
    np.testing.assert_allclose(load_part(dump_part(frozen))(bags), frozen(bags))
