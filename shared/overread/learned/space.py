"""The candidates that learned measurements add to a modality's own."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from overread.arrays import Array
from overread.classifiers import KNN, LDA, SVM, Classifier, Grades, Logistic, MixtureOfExperts, RobustLP
from overread.frozen.joining import SideBySide
from overread.frozen.steps import Chain, Standardise, Step, Take
from overread.learned import EMBEDDING
from overread.learned.layout import SPOTS, summarised
from overread.learned.views import kind_of, with_embedding
from overread.reducers import PCA, Reducer
from overread.reducers.spots import fit_peak
from overread.validation.search import Recipe, Shape

_COUNT = Interval(Integral, 1, None, closed="left")
_CLASSIC_SHARE = 0.25  # of the embedding's variance


class Learned(Reducer):
    """Features of a view that ends in an embedding of `length` numbers.

    They are the `classic` features of any columns before it, the principal components of its summaries at a total
    variance of 1, the distance from those, and with `spots` the grade that its rarest patches suggest.
    """

    needs_labels = takes_missing = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "length": [_COUNT],
        "n_components": [_COUNT],
        "spots": ["boolean"],
        "classic": [Reducer, None],
    }

    def __init__(
        self, length: int, n_components: int = 300, spots: bool = False, classic: Reducer | None = None
    ) -> None:
        self.length = length
        self.n_components = n_components
        self.spots = spots
        self.classic = classic

    def freeze(self, X: Array, y: Array) -> SideBySide:
        start = X.shape[1] - self.length
        middle = start + summarised(self.length)
        steps = [self._classic(X[:, :start], y), self._components(X[:, start:middle], y)]
        steps += [fit_peak(X[:, middle:].reshape(len(X), SPOTS, -1), y)] if self.spots else []
        return SideBySide(np.array([0, start, middle, X.shape[1]])[: len(steps) + 1], tuple(steps))

    def _classic(self, X: Array, y: Array) -> Step:
        if self.classic is None:
            return Chain(())
        step = self.classic.freeze(X, y)
        features = step(X)
        gain = np.sqrt(_CLASSIC_SHARE / (features.var(axis=0).sum() + 1e-12))
        return Chain((step, Standardise(features.mean(axis=0), np.full(features.shape[1], gain))))

    def _components(self, X: Array, y: Array) -> Step:
        variances = X.var(axis=0)
        variances += (0.05 if len(X) > 20 else 1) * variances.mean() + 1e-12  # a few cases show no number's spread
        standardise = Standardise(X.mean(axis=0), (variances * X.shape[1]) ** -0.5)
        return Chain((standardise, PCA(self.n_components, residual=True).freeze(standardise(X), y)))


class Without(Reducer):
    """Leave out the columns at these `places`, and all beyond the first `most`."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {"places": [tuple], "most": [_COUNT, None]}

    def __init__(self, places: tuple[int, ...] = (), most: int | None = None) -> None:
        self.places = places
        self.most = most

    def freeze(self, X: Array, y: Array) -> Take:
        return Take(np.delete(np.arange(X.shape[1]), self.places)[: self.most])


def learned_space(classic: list[Recipe], length: int, shape: Shape, ordered: bool, only: str | None) -> list[Recipe]:
    """The classic recipes come first, so that they win a tie. No classifier sees the distance from the components."""
    spots = ordered or shape.classes == 2
    others = (-2, -1) if spots else (-1,)
    plain, few, graded = Without(others), Without(others, 100 if shape.cases > 300 else 30), Without((-2,))
    usual: list[tuple[Reducer, Classifier]] = [(plain, each) for each in (Logistic(C=5), Logistic(C=50), KNN(k=3))]
    grades: list[tuple[Reducer, Classifier]] = [(graded, Grades(ridge, second_opinion=True)) for ridge in (1.5, 0.4)]
    usual = grades + usual if ordered else usual + grades * spots
    on_request = [(plain, each) for each in (SVM(C=1), SVM("rbf", C=3), LDA())]
    on_request += [(few, each) for each in (RobustLP(l1=0.002), MixtureOfExperts(n_init=1))]
    recipes = list(classic)
    for view, own in ((EMBEDDING.name, None), (with_embedding(classic[0].view), classic[0].features)):
        features = Learned(length, spots=spots, classic=own)
        recipes += [Recipe(view, features, *pair) for pair in usual]
        recipes += [Recipe(view, features, *pair, on_request=True) for pair in on_request]
    return [recipe for recipe in recipes if only in (None, kind_of(recipe.view))]
