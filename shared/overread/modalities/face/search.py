"""The pipelines that validation may choose from for faces."""

from overread.classifiers import KNN, LDA, SVM, Classifier, Logistic, MixtureOfExperts, RobustLP
from overread.modalities.face import FaceOptions
from overread.reducers import PCA, Leading
from overread.validation.search import Recipe, Shape

_EIGENFACES = 150
_FOR_SLOW_FITS = 40  # eigenfaces


def search_space(options: FaceOptions, shape: Shape) -> list[Recipe]:
    filters = dict.fromkeys(
        (
            equalise if options.equalise is None else options.equalise,
            median if options.median is None else options.median,
        )
        for equalise, median in ((True, True), (False, False))
    )
    distances = [options.distance] if options.distance else ["mahalanobis", "euclidean"]
    usual: list[Classifier] = [KNN(k=1, distance=distance) for distance in distances]
    if shape.cases > 5 * shape.classes:
        usual.append(KNN(k=3, distance=distances[0]))
    usual.append(LDA())
    # A face has length 1, so its components are small and need weak penalties.
    slow = [
        SVM("linear", C=10),
        SVM("rbf", C=10),
        Logistic(C=100),
        RobustLP(l1=0.002),
        MixtureOfExperts(n_init=1),
    ]
    recipes = []
    for equalise, median in filters:
        view = "pixels" + "+equalise" * equalise + "+median" * median
        eigenfaces = PCA(max(_EIGENFACES, options.components or 0), residual=True)
        recipes += [Recipe(view, eigenfaces, Leading(options.components or _EIGENFACES), c) for c in usual]
        few = Leading(options.components or _FOR_SLOW_FITS)
        recipes += [Recipe(view, eigenfaces, few, classifier, on_request=True) for classifier in slow]
    return recipes
