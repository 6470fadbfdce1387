"""The pipelines that validation may choose from for a table."""

from overread.classifiers import KNN, LDA, SVM, Classifier, Logistic, MixtureOfExperts, RobustLP
from overread.modality import Options
from overread.reducers import PCA, Encoder, FisherRanking, Reducer
from overread.validation.search import Recipe, Shape

_WIDE = 200  # columns, above which a classifier gets a reducer in front of it


def search_space(options: Options, shape: Shape) -> list[Recipe]:
    encoder = Encoder(shape.categorical)
    reducers: list[Reducer | None] = [None]
    if shape.columns > _WIDE:
        reducers = [PCA(50), FisherRanking(10), FisherRanking(50)]

    def recipes(*classifiers: Classifier, on_request: bool = False, up_to: float = float("inf")) -> list[Recipe]:
        return [Recipe("row", encoder, r, c, on_request, up_to) for c in classifiers for r in reducers]

    return [
        *recipes(Logistic(C=1), Logistic(C=0.1), Logistic(C=100), LDA()),
        *recipes(SVM("linear", C=0.1), SVM("linear", C=0.01), on_request=True),
        *recipes(SVM("rbf", C=1), SVM("rbf", C=10, gamma=0.3), up_to=3000),
        *recipes(KNN(k=10), KNN(k=10, distance="mahalanobis"), up_to=3000),
        *recipes(KNN(k=1), KNN(k=3), KNN(k=30), on_request=True, up_to=3000),
        *recipes(RobustLP(l1=0.01), RobustLP(l1=0.003), RobustLP(l1=0.03), on_request=True),
        *recipes(RobustLP(l1=0.01, max_depth=3), on_request=True, up_to=20_000),
        *recipes(MixtureOfExperts(n_experts=2), up_to=20_000),
        *recipes(MixtureOfExperts(n_experts=2, C=0.1), MixtureOfExperts(n_experts=3), on_request=True),
    ]
