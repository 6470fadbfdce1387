"""Validate the whole search, choice of classifier and calibration included, on cases it never saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from overread.arrays import Array
from overread.validation.folds import FOLDS, NEVER_HELD_OUT
from overread.validation.schemes import Scheme
from overread.validation.search import Choice, Cohort, Recipe, scores_of, search

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Validated:
    """The choice made on all cases, each case's fold in each round, and the probabilities that it got there.

    `folds` is (rounds, cases), and `probabilities` (searches, rounds, cases, classes): first the
    model's, then each baseline's, then those of the commonest class.
    """

    chosen: Choice
    folds: Array
    probabilities: Array


def validate(
    recipes: Sequence[Recipe],
    baselines: Sequence[Sequence[Recipe]],
    cohort: Cohort,
    scheme: Scheme,
    seed: int,
    progress: Progress,
) -> Validated:
    """Each baseline is a search of its own."""
    teams = [team if scheme.tuned else team[:1] for team in (recipes, *baselines)]
    steps, total = count(1), (sum(map(len, scheme.rounds)) + 1) * FOLDS

    def tick() -> None:
        progress(next(steps), total)

    folds = np.full((len(scheme.rounds), len(cohort.y)), NEVER_HELD_OUT, np.int32)
    probabilities = np.zeros((len(baselines) + 2, *folds.shape, cohort.y.max() + 1))
    for repeat, its_splits in enumerate(scheme.rounds):
        for fold, (train, test) in enumerate(its_splits):
            seen, unseen = cohort.take(train), cohort.take(test)
            folds[repeat, test] = fold
            chosen = search(teams, seen, seed, tick)
            scores = scores_of([each.recipe for each in chosen], seen, unseen)
            probabilities[:-1, repeat, test] = [each.calibration(its) for each, its in zip(chosen, scores, strict=True)]
            probabilities[-1, repeat, test, np.bincount(cohort.y).argmax()] = 1
    return Validated(search(teams[:1], cohort, seed, tick)[0], folds, probabilities)
