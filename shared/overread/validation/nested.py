"""Validate the whole search, choice of classifier and calibration included, on cases it never saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from overread.arrays import Array
from overread.frozen.atlas import Atlas
from overread.validation.folds import FOLDS, NEVER_HELD_OUT, deal_folds, splits
from overread.validation.schemes import Scheme
from overread.validation.search import Cohort, Fitted, Recipe, search

Progress = Callable[[int, int], None]

_SIMILARITY_SAMPLE = 400  # cases a fold; more would not move a 1% quantile
_ATLAS_SAMPLE = 50_000


@dataclass(frozen=True)
class Validated:
    """The final fit, each case's fold in each round, and the probabilities that it got there.

    `folds` is (rounds, cases), and `probabilities` (searches, rounds, cases, classes): first the
    model's, then each baseline's, then those of the commonest class.
    """

    fitted: Fitted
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
            probabilities[:-1, repeat, test] = [fitted(unseen) for fitted in search(teams, seen, seed, tick)]
            probabilities[-1, repeat, test, np.bincount(cohort.y).argmax()] = 1
    return Validated(search(teams[:1], cohort, seed, tick)[0], folds, probabilities)


def held_out_similarities(recipe: Recipe, cohort: Cohort, seed: int) -> Array:
    """How similar unseen patients of known classes look, which sets the threshold for `unknown`."""
    cohort = cohort.sample(_ATLAS_SAMPLE, seed)
    X, found = cohort.views[recipe.view], [np.empty(0)]
    for train, test in splits(deal_folds(cohort.y, cohort.groups, seed)):
        projector = recipe.features.freeze(X[train], cohort.y[train])
        sample = np.random.default_rng(seed).permutation(test)[:_SIMILARITY_SAMPLE]
        found.append(Atlas.of(projector(X[train])).nearest(projector(X[sample]), 1)[1][:, 0])
    return np.concatenate(found)
