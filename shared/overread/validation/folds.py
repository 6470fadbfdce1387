"""Stratified folds that never split a group."""

from collections.abc import Iterator

import numpy as np

from overread.arrays import Array

FOLDS = 5
NEVER_HELD_OUT = -1


def deal_folds(y: Array, groups: Array, seed: int | tuple[int, ...], count: int = FOLDS) -> Array:
    """Each case's fold. Groups whose fold would take a whole class out of training are never held out.

    Groups are dealt like cards, sorted by their rarest class and then by size, in random order
    otherwise. That takes O(n log n), where scikit-learn's StratifiedGroupKFold loops over groups.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    rarity = np.argsort(np.argsort(np.bincount(y), kind="stable"))
    strata = np.full(len(sizes), len(rarity))
    np.minimum.at(strata, groups, rarity[y])
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), -sizes, strata))
    dealt = np.empty(len(sizes), int)
    dealt[order] = np.arange(len(sizes)) % count
    for label in range(len(rarity)):
        holders = groups[y == label]
        if np.ptp(dealt[holders]) == 0:
            dealt[holders] = NEVER_HELD_OUT
    return np.asarray(dealt[groups])


def patients_by_class(y: Array, groups: Array) -> Array:
    """How many groups hold each class."""
    classes = y.max() + 1
    return np.bincount(np.unique(groups.astype(np.int64) * classes + y) % classes, minlength=classes)


def splits(folds: Array) -> Iterator[tuple[Array, Array]]:
    """Indices to train and to test on, for each fold."""
    for fold in np.unique(folds[folds != NEVER_HELD_OUT]):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
