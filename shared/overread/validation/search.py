"""Choose a pipeline by cross-validation, and fit it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from overread.arrays import Array
from overread.classifiers import Classifier
from overread.frozen.steps import Chain, Step
from overread.reducers import Reducer
from overread.validation.calibration import calibrate
from overread.validation.folds import deal_folds, splits


@dataclass(frozen=True)
class Shape:
    """What a search space may know of a cohort. `categorical` indexes a table's columns."""

    cases: int
    classes: int
    columns: int = 0
    categorical: tuple[int, ...] = ()


@dataclass(frozen=True)
class Recipe:
    """A candidate pipeline: view -> `features` -> optional `reducer` -> classifier.

    Similarity and nearest cases are measured on the output of `features`. Neighbouring recipes with
    the same view and the same `features` object share its fit. `auto` skips a recipe that is
    `on_request`, and any search skips one above `max_cases`.
    """

    view: str
    features: Reducer
    reducer: Reducer | None
    classifier: Classifier
    on_request: bool = False
    max_cases: float = np.inf

    def __str__(self) -> str:
        parts = (self.view, self.features, self.reducer, self.classifier)
        return " > ".join(" ".join(str(part).split()) for part in parts if part is not None)


@dataclass(frozen=True)
class Fitted:
    """`projector` turns the recipe's view into features, and `head` those into probabilities."""

    recipe: Recipe
    projector: Step
    head: Step


@dataclass(frozen=True)
class Cohort:
    """Labelled cases as arrays: each view's matrix, class numbers and group numbers."""

    views: Mapping[str, Array]
    y: Array
    groups: Array

    def take(self, cases: Array) -> "Cohort":
        return Cohort({name: X[cases] for name, X in self.views.items()}, self.y[cases], self.groups[cases])


def _fit_scorer(recipe: Recipe, features: Array, y: Array) -> Chain:
    if recipe.reducer is None:
        return Chain((recipe.classifier.freeze(features, y),))
    reducer = recipe.reducer.freeze(features, y)
    return Chain((reducer, recipe.classifier.freeze(reducer(features), y)))


def _scores(recipes: Sequence[Recipe], train: Cohort, test: Cohort) -> Iterator[Array]:
    for (view, features), alike in groupby(recipes, lambda recipe: (recipe.view, recipe.features)):
        projector = features.freeze(train.views[view], train.y)
        seen, unseen = projector(train.views[view]), projector(test.views[view])
        for recipe in alike:
            yield _fit_scorer(recipe, seen, train.y)(unseen)


def search(recipes: Sequence[Recipe], cohort: Cohort, seed: int, tick: Callable[[], None]) -> Fitted:
    """Fit the recipe whose calibrated held-out probabilities have the least log loss."""
    folds = deal_folds(cohort.y, cohort.groups, seed)
    scores = np.zeros((len(recipes), len(folds), cohort.y.max() + 1))
    for train, test in splits(folds):
        scores[:, test] = list(_scores(recipes, cohort.take(train), cohort.take(test)))
        tick()
    scores, y = scores[:, folds >= 0], cohort.y[folds >= 0]
    calibrations = [calibrate(each, y, len(np.unique(cohort.groups))) for each in scores]
    losses = [
        -np.log(calibration(each)[np.arange(len(y)), y]).sum()
        for calibration, each in zip(calibrations, scores, strict=True)
    ]
    best = int(np.argmin(losses))
    recipe = recipes[best]
    X = cohort.views[recipe.view]
    projector = recipe.features.freeze(X, cohort.y)
    scorer = _fit_scorer(recipe, projector(X), cohort.y)
    return Fitted(recipe, projector, Chain((*scorer.steps, calibrations[best])))
