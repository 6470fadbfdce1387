import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from overread.validation.folds import deal_folds, splits
from overread.validation.groups import duplicate_rows, equal_pairs, join_groups


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 12)), min_size=2, max_size=60), st.integers(0, 9))
def test_no_group_is_split_and_every_class_stays_in_training(cases, seed):
    labels, groups = np.array(cases).T
    y = np.unique(labels, return_inverse=True)[1]
    for train, test in splits(deal_folds(y, groups, seed)):
        assert not set(groups[train]) & set(groups[test])
        assert set(y[train]) == set(y)


def test_folds_are_stratified():
    y = np.repeat([0, 1], [90, 10])
    assert [np.bincount(y[test]).tolist() for _, test in splits(deal_folds(y, np.arange(100), 0))] == [[18, 2]] * 5


def test_groups_join_through_a_chain_of_patients_and_duplicates():
    groups = join_groups(5, equal_pairs(["a", "a", None, "b", None]), np.array([[1, 3]]))
    assert groups.tolist() == [0, 0, 1, 0, 2]


def test_copied_rows_are_duplicates_even_with_gaps():
    X = np.random.default_rng(0).normal(size=(50, 4))
    X[0, 1] = np.nan
    assert join_groups(70, duplicate_rows(np.vstack([X, np.repeat(X[:1], 20, axis=0)]))[0]).max() == 49


def test_common_patterns_of_yes_and_no_are_not_duplicates():
    X = np.random.default_rng(0).integers(0, 2, (400, 3)).astype(float)
    assert join_groups(400, duplicate_rows(X)[0]).max() == 399
