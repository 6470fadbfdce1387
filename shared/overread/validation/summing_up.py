"""From held-out probabilities to the validation that a model carries."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from overread.cohort.assembly import Assembly
from overread.frozen.reference import Reference
from overread.results import Comparison, Figures, Validation
from overread.validation.comparing import compare
from overread.validation.metrics import figures
from overread.validation.nested import Validated
from overread.validation.verdict import verdict

COMMONEST = "the commonest class"


def sum_up(assembly: Assembly, validated: Validated, reference: Reference, ordered: bool) -> Validation:
    """Over repeated rounds, each figure and each bound is the mean of the rounds'."""
    cohort, labels = assembly.cohort, assembly.labels
    names = [*assembly.baselines, COMMONEST]
    rounds, baselines = [], []
    for folds, (ours, *others) in zip(validated.folds, validated.probabilities.swapaxes(0, 1), strict=True):
        held = folds >= 0
        y, groups, ours = cohort.y[held], cohort.groups[held], ours[held]
        rounds.append(figures(labels.classes, y, groups, ours, reference.plausible(ours), ordered).model_dump())
        baselines.append([
            compare(name, ours, theirs[held], y, groups, labels.positive, ranked=name != COMMONEST).model_dump()
            for name, theirs in zip(names, others, strict=True)
            if held.any()
        ])  # fmt: skip
    overall = Figures(**_mean(rounds))
    for name, count in zip(labels.classes, np.bincount(cohort.y), strict=True):
        overall.per_class[name].cases = int(count)
    _widen(overall)
    compared = [Comparison(**_mean(each)) for each in zip(*baselines, strict=True)]
    single = next((each for each in compared if each.name.endswith(" alone")), None)
    logistic = compared[-2] if compared and validated.chosen.recipe.classifier.kind != "logistic" else None
    said = verdict(overall, single, logistic)
    if assembly.confounder:
        said += f" But the label follows {assembly.confounder}, so the model may have learned only that."
    return Validation(**dict(overall), scheme=assembly.scheme.name, baselines=compared[::-1], verdict=said)


def _widen(overall: Figures) -> None:
    """The formulas take the models as given, but each was fitted to the other folds' cases.

    The factors bring the intervals to 95% in simulated cohorts; see benchmarks/honesty.py.
    """
    factor = min(1 + 15 / max(overall.groups, 1), 1.15)
    shares = [overall.accuracy, overall.balanced_accuracy, overall.auc, overall.top_2, overall.top_3]
    shares += [cut.auc for cut in overall.or_worse.values()]
    for c in (*overall.per_class.values(), *overall.or_worse.values()):
        shares += [c.sensitivity, c.specificity, c.ppv, c.npv, c.false_positive_rate, c.false_negative_rate]
    for estimate, by, least, most in (
        *((share, factor, 0, 1) for share in shares),
        (overall.brier, factor, 0, 2),
        (overall.kappa, factor, -1, 1),
        (overall.calibration_slope, 1.2 * factor, -np.inf, np.inf),  # the calibration was fitted to them too
    ):
        if estimate.value is not None and estimate.low is not None and estimate.high is not None:
            estimate.low = float(max(estimate.value - by * (estimate.value - estimate.low), least))
            estimate.high = float(min(estimate.value + by * (estimate.high - estimate.value), most))


def _mean(rounds: Sequence[Any]) -> Any:
    if isinstance(first := rounds[0], dict):
        return {name: _mean([each[name] for each in rounds]) for name in first}
    numbers = [each for each in rounds if isinstance(each, float)]
    return fmean(numbers) if len(numbers) == len(rounds) else None if numbers else first
