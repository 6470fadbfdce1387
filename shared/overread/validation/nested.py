"""Validate the whole search, choice of classifier and calibration included, on cases it never saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from overread.arrays import Array
from overread.frozen.atlas import Atlas
from overread.validation.folds import FOLDS, deal_folds, splits
from overread.validation.search import Cohort, Fitted, Recipe, search

Progress = Callable[[int, int], None]

CASES_TO_TUNE = 5
_SIMILARITY_SAMPLE = 400  # cases a fold; more would not move a 1% quantile


@dataclass(frozen=True)
class Validated:
    """The final fit, and the probabilities that the cases in `held_out` got while unseen."""

    fitted: Fitted
    scheme: str
    held_out: Array
    probabilities: Array
    similarities: Array


def validate(recipes: Sequence[Recipe], cohort: Cohort, seed: int, progress: Progress) -> Validated:
    fewest = np.bincount(np.unique(np.column_stack([cohort.y, cohort.groups]), axis=0)[:, 0]).min()
    if fewest < CASES_TO_TUNE:
        recipes = recipes[:1]
    folds = deal_folds(cohort.y, cohort.groups, seed)
    outer = list(splits(folds))
    steps = count(1)

    def tick() -> None:
        progress(next(steps), (len(outer) + 1) * FOLDS)

    probabilities = np.zeros((len(folds), cohort.y.max() + 1))
    for train, test in outer:
        fitted = search(recipes, cohort.take(train), seed, tick)
        probabilities[test] = fitted.head(fitted.projector(cohort.views[fitted.recipe.view][test]))
    final = search(recipes, cohort, seed, tick)

    why = "a class has fewer than five independent cases"
    if not outer:
        scheme = "not validated: no class has two independent cases; default pipeline, untuned"
    elif fewest < CASES_TO_TUNE:
        scheme = f"{len(outer)}-fold; default pipeline, untuned, because {why}"
    else:
        scheme = f"nested {len(outer)}-fold"
    held_out = np.flatnonzero(folds >= 0)
    similarities = [_similarities(final.recipe, cohort, train, test, seed) for train, test in outer]
    return Validated(final, scheme, held_out, probabilities[held_out], np.concatenate([[], *similarities]))


def _similarities(recipe: Recipe, cohort: Cohort, train: Array, test: Array, seed: int) -> Array:
    """How similar unseen cases of known classes look, which sets the threshold for `unknown`."""
    X = cohort.views[recipe.view]
    projector = recipe.features.freeze(X[train], cohort.y[train])
    sample = np.random.default_rng(seed).permutation(test)[:_SIMILARITY_SAMPLE]
    return Atlas.of(projector(X[train])).nearest(projector(X[sample]), 1)[1][:, 0]
