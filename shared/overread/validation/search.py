"""Choose a pipeline by cross-validation, and fit it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from overread.arrays import Array
from overread.classifiers import Classifier
from overread.frozen.predictors import Calibration
from overread.frozen.steps import Chain, Step
from overread.reducers.base import Reducer, reduce_cases
from overread.validation.calibration import calibrate
from overread.validation.folds import deal_folds, patients_by_class, splits

CASES_TO_CHOOSE_ON = 25_000  # more would take longer and choose the same


@dataclass(frozen=True)
class Shape:
    """What a search space may know of a cohort. `categorical` indexes a table's columns.

    `absent` names the blocks that are empty for some case.
    """

    cases: int
    classes: int
    columns: int = 0
    categorical: tuple[int, ...] = ()
    absent: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Recipe:
    """A candidate pipeline: view -> `features` -> optional `reducer` -> classifier.

    Similarity and nearest cases are measured on the output of `features`. Recipes with the same view and the same
    `features` object share its fit, and likewise a reducer's. `auto` skips a recipe that is `on_request`, and
    any search skips one above `max_cases`.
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
class Choice:
    """The recipe that a search chose, and the calibration of its held-out scores."""

    recipe: Recipe
    calibration: Calibration


@dataclass(frozen=True)
class Cohort:
    """Labelled cases as arrays: each view's matrix, class numbers and group numbers."""

    views: Mapping[str, Array]
    y: Array
    groups: Array

    def take(self, cases: Array) -> "Cohort":
        taken = {id(X): X for X in self.views.values()}  # views may share a matrix
        taken = {key: X[cases] for key, X in taken.items()}
        return Cohort({name: taken[id(X)] for name, X in self.views.items()}, self.y[cases], self.groups[cases])

    def sample(self, size: int, seed: int) -> "Cohort":
        """About `size` random cases, and some of every class."""
        if len(self.y) <= size:
            return self
        draws = np.random.default_rng(seed).random(len(self.y))
        return self.take(np.flatnonzero(draws < np.maximum(size / len(self.y), 50 / np.bincount(self.y))[self.y]))


def scores_of(recipes: Sequence[Recipe], train: Cohort, test: Cohort) -> list[Array]:
    """Each recipe's uncalibrated scores for the `test` cases. What several recipes share is fitted once."""
    alike, scores = defaultdict(list), {}
    for recipe in dict.fromkeys(recipes):
        alike[recipe.view, recipe.features].append(recipe)
    for (view, features), some in alike.items():
        projector = features.freeze(train.views[view], train.y)
        seen, unseen = projector(train.views[view]), projector(test.views[view])
        reduced = {each: reduce_cases(each, seen, train.y) for each in dict.fromkeys(r.reducer for r in some)}
        for recipe in some:
            step, X, y = reduced[recipe.reducer]
            scores[recipe] = recipe.classifier.freeze(X, y)(step(unseen))
    return [scores[recipe] for recipe in recipes]


def search(
    teams: Sequence[Sequence[Recipe]], cohort: Cohort, seed: int, tick: Callable[[], None] = lambda: None
) -> list[Choice]:
    """Of each team, the first recipe whose calibrated held-out log loss is within a standard error of the least.

    Taking the least itself would mostly pick the luckiest of several equals. A recipe in two teams is fitted once.
    """
    recipes = list(dict.fromkeys(recipe for team in teams for recipe in team))
    trial = cohort.sample(CASES_TO_CHOOSE_ON, seed)
    folds = deal_folds(trial.y, trial.groups, seed)
    scores = np.zeros((len(recipes), len(folds), cohort.y.max() + 1))
    for train, test in splits(folds):
        scores[:, test] = scores_of(recipes, trial.take(train), trial.take(test))
        tick()
    scores, y = scores[:, folds >= 0], trial.y[folds >= 0]
    patients = patients_by_class(trial.y, trial.groups)
    calibrations = [calibrate(each, y, patients) for each in scores]
    losses = -np.log([fit(each)[np.arange(len(y)), y] for fit, each in zip(calibrations, scores, strict=True)])

    def best(team: Sequence[Recipe]) -> int:
        places = [recipes.index(recipe) for recipe in team]
        behind = losses[places] - losses[places][losses[places].sum(axis=1).argmin()]
        return places[np.argmax(behind.sum(axis=1) <= behind.std(axis=1) * np.sqrt(len(y))) if len(y) else 0]

    return [Choice(recipes[place], calibrations[place]) for place in map(best, teams)]


def fit_recipe(recipe: Recipe, X: Array, y: Array) -> tuple[Step, Chain]:
    """The projector, from the view to features, and the scorer, from those to uncalibrated scores."""
    projector = recipe.features.freeze(X, y)
    step, X, y = reduce_cases(recipe.reducer, projector(X), y)
    return projector, Chain((*step.steps, recipe.classifier.freeze(X, y)))
