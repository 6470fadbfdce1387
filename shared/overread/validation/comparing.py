"""Paired tests of a model against another answer to the same cases."""

import numpy as np
from scipy.special import bdtr, ndtr

from overread.arrays import Array
from overread.results import Comparison, Difference
from overread.validation import intervals, metrics


def _difference(value: float, variance: float, p: float | None = None) -> Difference:
    if p is None:
        p = 2 * ndtr(-abs(value) / np.sqrt(variance)) if variance > 0 else float(value == 0)
    return Difference(**dict(intervals.normal(value, variance, -1, 1)), p=p)


def paired_proportions(ours: Array, theirs: Array, groups: Array) -> Difference:
    """McNemar's test: exact for independent cases, and Durkalski's form where a group holds several."""
    if not len(groups):
        return Difference()
    gains = ours.astype(int) - theirs
    won, lost, under_null = (gains > 0).sum(), (gains < 0).sum(), intervals.variance(gains, groups)
    if intervals.count_groups(groups) == len(groups):
        p = min(1.0, 2 * bdtr(min(won, lost), won + lost, 0.5))
    else:
        p = 2 * ndtr(-abs(gains.sum()) / np.sqrt(under_null)) if under_null else 1.0
    # Half a disagreement each way, as Agresti and Min add, so that full agreement leaves some doubt.
    return _difference(gains.mean(), (intervals.variance(gains - gains.mean(), groups) + 1) / len(gains) ** 2, p)


def compare(
    name: str, ours: Array, theirs: Array, y: Array, groups: Array, positive: int | None, ranked: bool = True
) -> Comparison:
    """Two (cases, classes) matrices of probabilities. Unless `ranked`, theirs are plain answers with no AUC."""
    our_answer, their_answer = ours.argmax(axis=1), np.where(theirs.any(axis=1), theirs.argmax(axis=1), -1)
    comparison = Comparison(
        name=name,
        cases=len(y),
        accuracy=intervals.proportion(their_answer == y, groups),
        accuracy_difference=paired_proportions(our_answer == y, their_answer == y, groups),
    )
    if ranked and len(np.unique(y)) > 1:
        (our_auc, our_influence), (their_auc, their_influence) = (metrics.delong(p, y) for p in (ours, theirs))
        comparison.auc = metrics.auc(theirs, y, groups)
        variance = intervals.variance(our_influence - their_influence, groups)
        comparison.auc_difference = _difference(our_auc - their_auc, variance)
    if positive is not None:
        ill = y == positive
        we, they = ((answer == positive) == ill for answer in (our_answer, their_answer))
        comparison.sensitivity_difference = paired_proportions(we[ill], they[ill], groups[ill])
        comparison.specificity_difference = paired_proportions(we[~ill], they[~ill], groups[~ill])
    return comparison
