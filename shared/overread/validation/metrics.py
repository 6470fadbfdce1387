"""Figures of merit, from the probabilities that unseen cases got."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit, logit
from scipy.stats import rankdata

from overread.arrays import Array
from overread.logistic import fit_logistic
from overread.results import ClassFigures, Cut, Estimate, Figures, Rates
from overread.validation.intervals import Z, count_groups, effective_cases, mean, normal, proportion, variance, wilson


def balanced_accuracy(hits: Array, y: Array, groups: Array) -> Estimate:
    members = [y == label for label in np.unique(y)]
    n = len(members) ** 2 / sum(1 / effective_cases(hits[m], groups[m]) for m in members)
    return wilson(float(np.mean([hits[m].mean() for m in members])), n)


def delong(probabilities: Array, y: Array) -> tuple[float, Array]:
    """The mean AUC of each class against the rest, and each case's influence on it."""
    labels = np.unique(y)[1 if probabilities.shape[1] == 2 else 0 :]
    value, influence = 0.0, np.zeros(len(y))
    for label in labels:
        scores, ill = probabilities[:, label], y == label
        ranks = rankdata(scores)
        beats = (ranks[ill] - rankdata(scores[ill])) / (~ill).sum()
        beaten = 1 - (ranks[~ill] - rankdata(scores[~ill])) / ill.sum()
        value += beats.mean()
        for side, placements in ((ill, beats), (~ill, beaten)):
            influence[side] += (placements - beats.mean()) / np.sqrt(len(placements) * max(len(placements) - 1, 1))
    return value / len(labels), influence / len(labels)


def auc(probabilities: Array, y: Array, groups: Array) -> Estimate:
    if not len(y) or y.min() == y.max():
        return Estimate()
    value, influence = delong(probabilities, y)
    if (its_variance := variance(influence, groups)) > 1e-18:
        return normal(value, its_variance, least=0, most=1)
    # Perfect separation says no more than the cases outside the largest class can.
    return wilson(value, count_groups(groups[y != np.bincount(y).argmax()]))


def brier(probabilities: Array, y: Array, groups: Array) -> Estimate:
    """The squared error of the probability for two classes, and its sum over classes for more."""
    classes = probabilities.shape[1]
    return mean(((probabilities - np.eye(classes)[y]) ** 2).sum(axis=1) / (2 if classes == 2 else 1), groups, least=0)


def calibration_slope(probabilities: Array, y: Array, groups: Array) -> Estimate:
    """The slope of a logistic regression of the truth on the predicted log odds. Ideally 1."""
    classes = probabilities.shape[1]
    columns = slice(1 if classes == 2 else 0, None)
    odds, truth = logit(probabilities[:, columns]).ravel(), np.eye(classes, dtype=bool)[y, columns].ravel()
    true, false = odds[truth], odds[~truth]
    if not (len(true) and len(false)) or true.min() >= false.max() or true.max() <= false.min():
        return Estimate()  # separated: the slope is infinite
    design = np.vstack([odds, np.ones(len(odds))])
    _, weights, covariance = fit_logistic(design, truth * 1.0, np.zeros(2), np.full(2, 1e-9))
    influence = ((truth - expit(weights @ design)) * (covariance[0] @ design)).reshape(len(y), -1).sum(axis=1)
    return normal(weights[0], variance(influence, groups))


def weighted_kappa(predicted: Array, y: Array, groups: Array) -> Estimate:
    """Cohen's kappa with quadratic weights, and its delta-method variance."""
    observed = (predicted - y) ** 2
    by_chance = sum((a - b.mean()) ** 2 + b.var() for a, b in ((predicted, y), (y, predicted)))
    expected = float(np.mean(by_chance)) / 2
    if expected == 0:
        return Estimate()
    ratio = observed.mean() / expected
    influence = (observed - observed.mean() - ratio * (by_chance - 2 * expected)) / (expected * len(y))
    return normal(1 - ratio, variance(influence, groups), least=-1, most=1)


def rates(ill: Array, called: Array, groups: Array) -> Rates:
    """From whether each case has a class, and whether it was said to. A ratio over zero is null."""
    among = {"sensitivity": ill, "specificity": ~ill, "ppv": called, "npv": ~called}
    found = {name: proportion((ill == called)[some], groups[some]) for name, some in among.items()}
    found["false_positive_rate"] = proportion(called[~ill], groups[~ill])
    found["false_negative_rate"] = proportion(~called[ill], groups[ill])
    if ill.all() or not ill.any():
        return Rates(**found)
    sides = (ill, ~ill)
    called_share = np.array([called[side].mean() for side in sides])
    n = np.array([effective_cases(called[side], groups[side]) for side in sides])
    yes, no = called_share * n, (1 - called_share) * n

    def ratio(above: float, below: float, cells: Array, less: float) -> Estimate:
        """Its interval is on the log scale, and is open where a cell of the table is empty."""
        if not (below and cells.all()):
            return Estimate(value=above / below if below else None)
        reach = np.exp(Z * np.sqrt(max((1 / cells).sum() - less, 0)))
        return Estimate(value=above / below, low=above / below / reach, high=above / below * reach)

    return Rates(
        **found,
        lr_positive=ratio(called_share[0], called_share[1], yes, (1 / n).sum()),
        lr_negative=ratio(1 - called_share[0], 1 - called_share[1], no, (1 / n).sum()),
        lr_ratio=ratio(yes[0] * no[1], yes[1] * no[0], np.append(yes, no), 0),
    )


def figures(
    classes: Sequence[str], y: Array, groups: Array, probabilities: Array, plausible: Array, ordered: bool = False
) -> Figures:
    ranking = np.argsort(-probabilities, axis=1, kind="stable")
    predicted, place = ranking[:, 0], (ranking == y[:, None]).argmax(axis=1)
    hits, covered = place == 0, plausible[np.arange(len(y)), y]

    def of_class(ill: Array, called: Array) -> ClassFigures:
        found = dict(rates(ill, called, groups)) if ill.any() else {}
        coverage = proportion(covered[ill], groups[ill])
        return ClassFigures(cases=int(ill.sum()), validated=bool(found), coverage=coverage, **found)

    def cut(grade: int) -> Cut:
        risk, ill = probabilities[:, grade:].sum(axis=1), y >= grade
        return Cut(
            auc=auc(np.column_stack([-risk, risk]), ill.astype(int), groups), **dict(rates(ill, risk > 0.5, groups))
        )

    overall: dict[str, Any] = {}
    if len(y):
        overall = {
            "accuracy": proportion(hits, groups),
            "balanced_accuracy": balanced_accuracy(hits, y, groups),
            "auc": auc(probabilities, y, groups),
            "brier": brier(probabilities, y, groups),
            "calibration_slope": calibration_slope(probabilities, y, groups),
            "top_2": proportion(place < 2, groups),
            "top_3": proportion(place < 3, groups),
            "kappa": weighted_kappa(predicted, y, groups) if ordered else Estimate(),
            "or_worse": {name: cut(grade) for grade, name in enumerate(classes) if grade and ordered},
            "coverage": proportion(covered, groups),
            "plausible_classes": mean(plausible.sum(axis=1), groups, 1, len(classes)),
        }
    per_class = {name: of_class(y == label, predicted == label) for label, name in enumerate(classes)}
    return Figures(held_out=len(y), groups=count_groups(groups), per_class=per_class, **overall)
