"""The candidates that learned measurements add to a modality's own."""

from overread.classifiers import KNN, LDA, SVM, Classifier, Grades, Logistic, MixtureOfExperts, RobustLP
from overread.learned import EMBEDDING
from overread.learned.features import Learned, Without
from overread.learned.views import kind_of, with_embedding
from overread.reducers import Reducer
from overread.validation.search import Recipe, Shape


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
