"""The usual candidates for named variables, which any modality may offer."""

from collections.abc import Sequence

from overread.classifiers import KNN, LDA, SVM, Classifier, Logistic, MixtureOfExperts, RobustLP
from overread.reducers import PCA, Encoder, FisherRanking, Reducer
from overread.validation.search import Recipe, Shape

_WIDE = 200  # columns, above which a classifier gets a reducer in front of it
_ALL_PAIRS = 3000  # cases, up to which methods that compare each with each are quick


def variable_space(
    view: str, shape: Shape, reducer: Reducer | None = None, experts: Sequence[int] = (2,)
) -> list[Recipe]:
    """Logistic regression comes first, with long-tailed variables on a log scale, as lab values tend to need.

    `experts` are the sizes of mixture to try, of which `auto` tries the first.
    """
    plain, logs = Encoder(shape.categorical), Encoder(shape.categorical, logs=True)
    reducers: list[Reducer | None] = [reducer]
    if shape.columns > _WIDE:
        reducers = [PCA(50), FisherRanking(10), FisherRanking(50)]

    def recipes(
        *classifiers: Classifier, encoder: Encoder = plain, on_request: bool = False, up_to: float = float("inf")
    ) -> list[Recipe]:
        return [Recipe(view, encoder, r, c, on_request, up_to) for r in reducers for c in classifiers]

    first, *others = (MixtureOfExperts(n_experts=count) for count in experts)
    pooled = [MixtureOfExperts(n_experts=experts[0], C=0.2, pooling=pooling, n_init=1) for pooling in (100, 10)]
    return [
        *(recipes(Logistic(C=0.2), Logistic(C=2), encoder=logs) if shape.columns <= _WIDE else ()),
        *recipes(Logistic(C=0.2), Logistic(C=2), Logistic(C=0.02), Logistic(C=100), LDA()),
        *recipes(SVM("linear", C=0.02), SVM("linear", C=1), on_request=True),
        *recipes(SVM("rbf", C=1), SVM("rbf", C=10, gamma=0.3), up_to=_ALL_PAIRS),
        *recipes(KNN(k=10), KNN(k=10, distance="mahalanobis"), up_to=_ALL_PAIRS),
        *recipes(KNN(k=1), KNN(k=3), KNN(k=30), on_request=True, up_to=_ALL_PAIRS),
        *recipes(RobustLP(l1=0.01), RobustLP(l1=0.003), RobustLP(l1=0.03), on_request=True),
        *recipes(RobustLP(l1=0.01, max_depth=6), on_request=True, up_to=_ALL_PAIRS),
        *recipes(*pooled, on_request=True),
        *recipes(first),
        *recipes(*others, on_request=True),
    ]
