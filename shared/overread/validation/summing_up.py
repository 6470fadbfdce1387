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
    compared = [Comparison(**_mean(each)) for each in zip(*baselines, strict=True)]
    single = next((each for each in compared if each.name.endswith(" alone")), None)
    logistic = compared[-2] if compared and validated.fitted.recipe.classifier.kind != "logistic" else None
    said = verdict(overall, single, logistic)
    if assembly.confounder:
        said += f" But the label follows {assembly.confounder}, so the model may have learned only that."
    return Validation(**dict(overall), scheme=assembly.scheme.name, baselines=compared[::-1], verdict=said)


def _mean(rounds: Sequence[Any]) -> Any:
    if isinstance(first := rounds[0], dict):
        return {name: _mean([each[name] for each in rounds]) for name in first}
    numbers = [each for each in rounds if isinstance(each, float)]
    return fmean(numbers) if len(numbers) == len(rounds) else None if numbers else first
