"""Choose a pipeline by cross-validation, and fit it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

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

    Similarity and nearest cases are measured on the output of `features`. Neighbouring recipes with
    the same view and the same `features` object share its fit, and likewise a reducer's. `auto` skips a recipe that is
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
    """The recipe's view -> `projector` -> features -> `scorer` -> scores -> `calibration` -> probabilities."""

    recipe: Recipe
    projector: Step
    scorer: Chain
    calibration: Calibration

    def __call__(self, cohort: "Cohort") -> Array:
        return self.calibration(self.scorer(self.projector(cohort.views[self.recipe.view])))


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


def _scores(recipes: Sequence[Recipe], train: Cohort, test: Cohort) -> Iterator[Array]:
    for (view, features), alike in groupby(recipes, lambda recipe: (recipe.view, recipe.features)):
        projector = features.freeze(train.views[view], train.y)
        seen, unseen = projector(train.views[view]), projector(test.views[view])
        reduced: dict[Reducer | None, tuple[Chain, Array, Array]] = {}
        for recipe in alike:
            if recipe.reducer not in reduced:
                reduced[recipe.reducer] = reduce_cases(recipe.reducer, seen, train.y)
            step, X, y = reduced[recipe.reducer]
            yield recipe.classifier.freeze(X, y)(step(unseen))


def search(
    teams: Sequence[Sequence[Recipe]], cohort: Cohort, seed: int, tick: Callable[[], None] = lambda: None
) -> list[Fitted]:
    """Of each team, fit the first recipe whose calibrated held-out log loss is within a standard error of the least.

    Taking the least itself would mostly pick the luckiest of several equals. A recipe in two teams is fitted once.
    """
    recipes = list(dict.fromkeys(recipe for team in teams for recipe in team))
    trial = cohort.sample(CASES_TO_CHOOSE_ON, seed)
    folds = deal_folds(trial.y, trial.groups, seed)
    scores = np.zeros((len(recipes), len(folds), cohort.y.max() + 1))
    for train, test in splits(folds):
        scores[:, test] = list(_scores(recipes, trial.take(train), trial.take(test)))
        tick()
    scores, y = scores[:, folds >= 0], trial.y[folds >= 0]
    patients = patients_by_class(trial.y, trial.groups)
    calibrations = [calibrate(each, y, patients) for each in scores]
    losses = -np.log([fit(each)[np.arange(len(y)), y] for fit, each in zip(calibrations, scores, strict=True)])

    def best(team: Sequence[Recipe]) -> int:
        places = [recipes.index(recipe) for recipe in team]
        behind = losses[places] - losses[places][losses[places].sum(axis=1).argmin()]
        return places[np.argmax(behind.sum(axis=1) <= behind.std(axis=1) * np.sqrt(len(y))) if len(y) else 0]

    chosen = [best(team) for team in teams]
    fitted = {n: fit_recipe(recipes[n], cohort.views[recipes[n].view], cohort.y, calibrations[n]) for n in set(chosen)}
    return [fitted[number] for number in chosen]


def fit_recipe(recipe: Recipe, X: Array, y: Array, calibration: Calibration) -> Fitted:
    projector = recipe.features.freeze(X, y)
    step, X, y = reduce_cases(recipe.reducer, projector(X), y)
    return Fitted(recipe, projector, Chain((*step.steps, recipe.classifier.freeze(X, y))), calibration)
