"""The pipelines that validation may choose from for faces, and their part of the report."""

import cv2
import numpy as np

from overread.arrays import Array
from overread.classifiers import KNN, LDA, SVM, Classifier, Logistic, MixtureOfExperts, RobustLP
from overread.frozen.steps import Subspace
from overread.modalities.face import FaceOptions
from overread.modalities.face.measurer import HEIGHT, WIDTH
from overread.model import Model
from overread.reducers import PCA, Leading
from overread.report.exhibits import Exhibit, Picture
from overread.study import Study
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


def exhibits(model: Model, study: Study) -> list[Exhibit]:
    assert isinstance(model.projector, Subspace)

    def picture(pixels: Array, label: str) -> Picture:
        grey = 128 + 127 * pixels.reshape(HEIGHT, WIDTH) / (np.abs(pixels).max() or 1)
        large = cv2.resize(grey.astype(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        return Picture(cv2.imencode(".png", large)[1].tobytes(), label=label)

    pictures = [picture(model.projector.mean, "Mean face")]
    pictures += [picture(each, f"Eigenface {n}") for n, each in enumerate(model.projector.components[:11], 1)]
    caption = (
        "The cohort's average, and the patterns in which its faces differ most. In a small cohort they may show people."
    )
    return [Exhibit("Mean face and eigenfaces", caption, pictures=pictures)]
