"""Figures of merit from held-out probabilities, with 95% intervals that treat a group as one draw."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit
from scipy.stats import rankdata

from overread.arrays import Array
from overread.results import ClassFigures, Estimate, Validation

Z = 1.959964


def _variance(influence: Array, groups: Array) -> float:
    """The variance of an estimate to whose error each case adds `influence`."""
    totals = np.bincount(np.unique(groups, return_inverse=True)[1], influence)
    return float(totals @ totals * len(totals) / max(len(totals) - 1, 1))


def _normal(value: float, variance: float, least: float = -np.inf, most: float = np.inf) -> Estimate:
    reach = Z * np.sqrt(variance)
    return Estimate(value=value, low=max(value - reach, least), high=min(value + reach, most))


def _wilson(share: float, n: float) -> Estimate:
    centre = (share + Z**2 / (2 * n)) / (1 + Z**2 / n)
    reach = Z * np.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    return Estimate(value=share, low=np.clip(centre - reach, 0, share), high=np.clip(centre + reach, share, 1))


def _effective_cases(hits: Array, groups: Array) -> float:
    """How many independent cases would give the same variance."""
    share, independent = hits.mean(), len(np.unique(groups))
    variance = _variance((hits - share) / len(hits), groups)
    return float(np.clip(share * (1 - share) / variance, independent, len(hits))) if variance else independent


def proportion(hits: Array, groups: Array) -> Estimate:
    return _wilson(hits.mean(), _effective_cases(hits, groups)) if len(hits) else Estimate()


def balanced_accuracy(hits: Array, y: Array, groups: Array) -> Estimate:
    members = [y == label for label in np.unique(y)]
    n = len(members) ** 2 / sum(1 / _effective_cases(hits[m], groups[m]) for m in members)
    return _wilson(float(np.mean([hits[m].mean() for m in members])), n)


def auc(probabilities: Array, y: Array, groups: Array) -> Estimate:
    """The mean over classes of each against the rest, with DeLong's variance on the logit scale."""
    labels = np.unique(y)
    if len(labels) < 2:
        return Estimate()
    value, influence = 0.0, np.zeros(len(y))
    for label in labels:
        scores, ill = probabilities[:, label], y == label
        ranks = rankdata(scores)
        beats = (ranks[ill] - rankdata(scores[ill])) / (~ill).sum()
        beaten = 1 - (ranks[~ill] - rankdata(scores[~ill])) / ill.sum()
        value += beats.mean()
        influence[ill] += (beats - beats.mean()) / ill.sum()
        influence[~ill] += (beaten - beaten.mean()) / (~ill).sum()
    value /= len(labels)
    variance = _variance(influence / len(labels), groups)
    if variance < 1e-18:  # perfect separation says no more than the cases outside the largest class can
        return _wilson(value, len(np.unique(groups[y != np.bincount(y).argmax()])))
    reach = Z * np.sqrt(variance) / (value * (1 - value))
    return Estimate(value=value, low=expit(logit(value) - reach), high=expit(logit(value) + reach))


def brier(probabilities: Array, y: Array, groups: Array) -> Estimate:
    """The squared error of the probability for two classes, and its sum over classes for more."""
    classes = probabilities.shape[1]
    errors = ((probabilities - np.eye(classes)[y]) ** 2).sum(axis=1) / (2 if classes == 2 else 1)
    return _normal(errors.mean(), _variance((errors - errors.mean()) / len(y), groups), least=0)


def calibration_slope(probabilities: Array, y: Array, groups: Array) -> Estimate:
    """The slope of a logistic regression of the truth on the predicted log odds. Ideally 1."""
    classes = probabilities.shape[1]
    columns = slice(1 if classes == 2 else 0, None)
    odds, truth = logit(probabilities[:, columns]).ravel(), np.eye(classes, dtype=bool)[y, columns].ravel()
    true, false = odds[truth], odds[~truth]
    if not (len(true) and len(false)) or true.min() >= false.max() or true.max() <= false.min():
        return Estimate()  # separated: the slope is infinite
    design, weights = np.column_stack([odds, np.ones(len(odds))]), np.zeros(2)
    for _ in range(50):
        fitted = expit(design @ weights)
        inverse = np.linalg.pinv((design.T * fitted * (1 - fitted)) @ design)
        step = inverse @ design.T @ (truth - fitted)
        weights += step
        if np.abs(step).max() < 1e-7:
            influence = ((truth - fitted) * (design @ inverse[0])).reshape(len(y), -1).sum(axis=1)
            return _normal(weights[0], _variance(influence, groups))
    return Estimate()


def weighted_kappa(predicted: Array, y: Array, groups: Array) -> Estimate:
    """Cohen's kappa with quadratic weights, and its delta-method variance."""
    observed = (predicted - y) ** 2
    by_chance = sum((a - b.mean()) ** 2 + b.var() for a, b in ((predicted, y), (y, predicted)))
    expected = float(np.mean(by_chance)) / 2
    if expected == 0:
        return Estimate()
    ratio = observed.mean() / expected
    influence = (observed - observed.mean() - ratio * (by_chance - 2 * expected)) / (expected * len(y))
    return _normal(1 - ratio, _variance(influence, groups), least=-1, most=1)


def figures(
    scheme: str,
    classes: Sequence[str],
    all_y: Array,
    all_groups: Array,
    held_out: Array,
    probabilities: Array,
    ordered: bool = False,
) -> Validation:
    """Every figure, from the `probabilities` of the cases whose indices are `held_out`."""
    y, groups = all_y[held_out], all_groups[held_out]
    ranking = np.argsort(-probabilities, axis=1, kind="stable")
    predicted, place = ranking[:, 0], (ranking == y[:, None]).argmax(axis=1)
    hits = place == 0

    def of_class(label: int) -> ClassFigures:
        cases, ill, called = int((all_y == label).sum()), y == label, predicted == label
        if not ill.any():
            return ClassFigures(cases=cases, validated=False)
        among = {"sensitivity": ill, "specificity": ~ill, "ppv": called, "npv": ~called}
        rates = {name: proportion((ill == called)[some], groups[some]) for name, some in among.items()}
        return ClassFigures(cases=cases, validated=True, **rates)

    overall = {}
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
        }
    return Validation(
        scheme=scheme,
        held_out=len(y),
        groups=len(np.unique(all_groups)),
        per_class={name: of_class(label) for label, name in enumerate(classes)},
        **overall,
    )
