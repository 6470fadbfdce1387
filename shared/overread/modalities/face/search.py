"""The pipelines that validation may choose from for faces."""

from overread.classifiers import KNN, LDA, SVM, Classifier, Logistic, MixtureOfExperts, RobustLP
from overread.modalities.face import FaceOptions
from overread.modalities.face.ensemble import Ensemble, Texture, Traits
from overread.modalities.face.exhibits import exhibits
from overread.modalities.face.views import ENSEMBLE, TEXTURE
from overread.reducers import PCA, Leading, Reducer
from overread.validation.search import Recipe, Shape

__all__ = ["exhibits", "search_space"]

_EIGENFACES = 150
_FOR_SLOW_FITS = 40  # eigenfaces


def search_space(options: FaceOptions, shape: Shape) -> list[Recipe]:
    about_eigenfaces = any(each is not None for each in (options.equalise, options.median, options.components))
    method = options.method or ("eigenfaces" if about_eigenfaces else None)
    if method == "eigenfaces":
        return _eigenfaces(options, shape)
    features: dict[str, tuple[str, Reducer]] = {
        "ensemble": (ENSEMBLE, Ensemble()),
        "texture": (TEXTURE, Texture()),
        "shape": ("shape", Traits()),
        "lbp": ("lbp", Texture()),
        "hog": ("hog", Texture()),
    }
    # These features have already been whitened, so that plain distances are Mahalanobis's.
    usual = [KNN(k=k, distance=options.distance or "euclidean") for k in (5, 1)]
    tried = [features[method]] if method else list(features.values())[:3]
    return [
        *(Recipe(view, reducer, None, classifier) for view, reducer in tried for classifier in usual),
        *(Recipe(*tried[0], None, classifier, on_request=True) for classifier in (LDA(), *_slow())),
    ]


def _slow() -> list[Classifier]:
    """A face has length 1, so its components are small and need weak penalties."""
    return [SVM("linear", C=10), SVM("rbf", C=10), Logistic(C=100), RobustLP(l1=0.002), MixtureOfExperts(n_init=1)]


def _eigenfaces(options: FaceOptions, shape: Shape) -> list[Recipe]:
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
    recipes = []
    for equalise, median in filters:
        view = "masked" + "+equalise" * equalise + "+median" * median
        eigenfaces = PCA(max(_EIGENFACES, options.components or 0), residual=True)
        recipes += [Recipe(view, eigenfaces, Leading(options.components or _EIGENFACES), c) for c in usual]
        few = Leading(options.components or _FOR_SLOW_FITS)
        recipes += [Recipe(view, eigenfaces, few, classifier, on_request=True) for classifier in _slow()]
    return recipes
