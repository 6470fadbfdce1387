"""The faces' part of the report: composites, proportions and eigenfaces."""

from collections.abc import Iterator

import cv2
import numpy as np

from overread.arrays import Array
from overread.modalities.face import PROPORTIONS
from overread.modalities.face.eigenfaces import leave_one_out
from overread.modalities.face.outline import TEMPLATE_POINTS
from overread.modalities.face.portrait import HEIGHT, WIDTH, halved, in_pixels
from overread.modalities.face.shape import as_points
from overread.modalities.face.views import eigenface_rows
from overread.model import Model
from overread.reducers import PCA
from overread.report.exhibits import Exhibit, Picture
from overread.study import Study
from overread.validation.folds import patients_by_class

_MOST_IN_A_COMPOSITE = 100
_MOST_TO_LEAVE_OUT = 3000  # cases
_REACH_PX = 7  # of a point's pull on the pixels round it


def exhibits(model: Model, study: Study) -> list[Exhibit]:
    views = dict(zip(study.view_names, study.views, strict=True))
    if "portrait" not in views:  # a model from before the mask
        return [_eigenfaces(study.views[0], study)]
    # Any covariates follow a view's own columns.
    portraits = views["portrait"][:, : 4 * HEIGHT * WIDTH].reshape(-1, 2 * HEIGHT, 2 * WIDTH)
    outlines = as_points(views["outline"][:, : 2 * len(TEMPLATE_POINTS)])
    rows = eigenface_rows(np.array([halved(each) for each in portraits]), "+equalise+median")
    classes = model.summary.classes
    composites = _composites(classes, portraits, outlines, study)
    return [composites, *_proportions(classes, study), _eigenfaces(rows, study)]


def composite(portraits: Array, outlines: Array) -> Array:
    """The mean of faces that were each warped to their mean outline, so that it stays sharp."""
    points = in_pixels(outlines, 2)
    target, (y, x) = points.mean(axis=0), np.meshgrid(*map(np.arange, portraits.shape[1:]), indexing="ij")
    pulls = (np.abs(x[..., None] + 1j * y[..., None] - target) ** 2 + _REACH_PX**2) ** -3.0
    pulls /= pulls.sum(axis=2, keepdims=True)
    warped = []
    for portrait, own in zip(portraits, points, strict=True):
        at = np.dstack([x + pulls @ (own - target).real, y + pulls @ (own - target).imag]).astype(np.float32)
        warped.append(cv2.remap(portrait, at[..., 0], at[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
    return np.asarray(np.mean(warped, axis=0).round(), np.uint8)


def _composites(classes: list[str], portraits: Array, outlines: Array, study: Study) -> Exhibit:
    patients, pictures = patients_by_class(study.y, study.groups), []
    for number in np.flatnonzero(patients > 1):
        own = np.flatnonzero(study.y == number)[:_MOST_IN_A_COMPOSITE]
        pictures.append(_picture(composite(portraits[own], outlines[own]), f"{classes[number]} ({len(own)})"))
    caption = "Each class's faces, brought to their mean outline and averaged. That of a few patients may show them."
    caption += " A class of one patient has none." * bool((patients < 2).any())
    return Exhibit("Composite faces", caption, pictures=pictures)


def _proportions(classes: list[str], study: Study) -> Iterator[Exhibit]:
    assert study.columns is not None
    values = study.values[:, [study.columns.names.index(name) for name in PROPORTIONS]]
    medians = ((label, np.median(values[study.y == number], axis=0)) for number, label in enumerate(classes))
    table = [[label, *(f"{value:.3f}" for value in row[:-1]), f"{row[-1]:.1f}"] for label, row in medians]
    caption = "Each class's median, as a share of the face's width at the temples. The slant is upwards and outwards."
    yield Exhibit("Proportions", caption, [["class", *(name.replace("_", " ") for name in PROPORTIONS)], *table])


def _eigenfaces(rows: Array, study: Study) -> Exhibit:
    def picture(pixels: Array, label: str) -> Picture:
        grey = 128 + 127 * pixels.reshape(HEIGHT, WIDTH) / (np.abs(pixels).max() or 1)
        return _picture(cv2.resize(grey.astype(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC), label)

    subspace = PCA(11).freeze(rows, study.y)
    pictures = [picture(subspace.mean, "Mean face")]
    pictures += [picture(each, f"Eigenface {n}") for n, each in enumerate(subspace.components, 1)]
    caption = (
        "The cohort's average, and the patterns in which its faces differ most. In a small cohort they may show people."
    )
    if len(study.held) and len(rows) <= _MOST_TO_LEAVE_OUT:
        right = (leave_one_out(rows, study.y, study.groups) == study.y)[study.held].mean()
        caption += (
            f" With each patient left out in turn, the nearest neighbour on all eigenfaces gets {right:.1%} right."
        )
    return Exhibit("Mean face and eigenfaces", caption, pictures=pictures)


def _picture(grey: Array, label: str) -> Picture:
    return Picture(cv2.imencode(".png", grey)[1].tobytes(), label=label)
