"""The pipelines that validation may choose from for vessels."""

from overread.classifiers import KNN, LDA, SVM, Logistic, MixtureOfExperts, RobustLP
from overread.modality import Options
from overread.reducers import Encoder
from overread.validation.search import Recipe, Shape


def search_space(options: Options, shape: Shape) -> list[Recipe]:
    encoder = Encoder()
    usual = [Logistic(C=0.1), LDA(), SVM("rbf", C=1), KNN(k=10)]
    slow = [RobustLP(l1=0.01), MixtureOfExperts(n_experts=2, C=0.1)]
    return [Recipe("photo", encoder, None, each, on_request=each in slow) for each in (*usual, *slow)]
