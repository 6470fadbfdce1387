"""The report's maps: for each pair of classes its figures, weight map, activation pattern and leading regions."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from overread.arrays import Array
from overread.frozen.steps import Chain, Subspace
from overread.modalities.brain import drawing
from overread.modalities.brain.regions import by_region, spoken
from overread.modalities.brain.template import LEARNING, as_volume
from overread.modalities.brain.views import SCALES, parts_of
from overread.modalities.brain.volumes import nifti
from overread.model import Model
from overread.report.exhibits import Exhibit, Picture, interval
from overread.study import Study
from overread.validation.metrics import auc, balanced_accuracy, rates

MOST_PAIRS = 28  # those of eight classes

_REGIONS_SHOWN = 10
_WHAT = {"grey": "grey matter", "white": "white matter", "whole": "T1 signal"}


def maps(model: Model, first: int, second: int) -> tuple[Array, Array]:
    """The weight map of the log odds of one class against another, and its activation pattern (Haufe et al., 2014).

    The pattern is covariance x weights, scaled to the change in a voxel that goes with one standard deviation of the
    log odds. A classifier that is not linear gets the weights of its best linear stand-in.
    """
    subspace = model.projector.steps[-1] if isinstance(model.projector, Chain) else model.projector
    assert isinstance(subspace, Subspace)
    logits, coordinates = model.logits(model.atlas.features), model.atlas.features[:, :-1]
    odds = logits[:, first] - logits[:, second]
    odds -= odds.mean()
    weights = np.linalg.lstsq(coordinates, odds)[0]
    pattern = coordinates.T @ odds / len(odds) / (odds.std() or 1)
    scale = SCALES[parts_of(model.view)[0]]
    return weights @ subspace.components * scale, pattern @ subspace.components / scale


def leading_regions(pattern: Array) -> list[tuple[str, float]]:
    """Every region with its mean. First comes the one that explains most of the pattern's sum of squares."""
    sums, means = by_region(pattern)
    return [(spoken(region), means[region]) for region in np.argsort(-sums * means, kind="stable").tolist()]


def exhibits(model: Model, study: Study) -> list[Exhibit]:
    count = len(model.summary.classes)
    pairs = [(b, a) if b == model.positive else (a, b) for a, b in combinations(range(count), 2)]
    found = [_figures(model, study, pairs)] if count > 2 else []
    if len(pairs) > MOST_PAIRS:
        found.append(Exhibit("Maps", f"Only the first {MOST_PAIRS} of {len(pairs)} pairs are drawn."))
    return [*found, *(exhibit for pair in pairs[:MOST_PAIRS] for exhibit in _of_pair(model, *pair))]


def _figures(model: Model, study: Study, pairs: list[tuple[int, int]]) -> Exhibit:
    table: list[list[object]] = [["Pair", "Cases", "AUC", "Balanced accuracy", "Sensitivity", "Specificity"]]
    for first, second in pairs:
        cases = study.held[np.isin(study.y[study.held], (first, second))]
        ill, groups = study.y[cases] == first, study.groups[cases]
        if ill.any() and not ill.all():
            both = study.probabilities[0, 0, cases][:, [second, first]]
            both /= both.sum(axis=1, keepdims=True)
            called = both[:, 1] > 0.5
            found = rates(ill, called, groups)
            overall = auc(both, ill.astype(int), groups), balanced_accuracy(called == ill, ill, groups)
            name = f"{model.summary.classes[first]} against {model.summary.classes[second]}"
            table.append([name, len(cases), *map(interval, (*overall, found.sensitivity, found.specificity))])
    caption = "The held-out cases of the two classes, each given to the likelier of the two."
    return Exhibit("Each pair of classes", caption, table)


def _of_pair(model: Model, first: int, second: int) -> Iterator[Exhibit]:
    (block, fwhm_mm), (weights, pattern) = parts_of(model.view), maps(model, first, second)
    one, other = (model.summary.classes[each] for each in (first, second))
    title, what = f"{one} against {other}", _WHAT[block]
    adjusted = f", with {', '.join(model.covariates.names)} regressed out" if model.covariates else ""

    def shown(name: str, values: Array, caption: str, above: str, below: str) -> Exhibit:
        # Labels are users' text, so files are named by the classes' numbers and pictures hold none.
        file = f"{name.lower().replace(' ', '_')}_{first + 1}_against_{second + 1}.nii.gz"
        download = Picture(nifti(as_volume(values), LEARNING), "application/gzip", file)
        picture = Picture(drawing.over_template(values, above, below))
        return Exhibit(f"{name}: {title}", caption, pictures=[picture], files=[download])

    caption = (
        f"Where the model finds more {what} (orange) or less (blue) in {one} than in {other}, after smoothing by "
        f"{fwhm_mm:g} mm{adjusted}. It is no test of significance, and means little if the model is poor."
    )
    yield shown("Activation pattern", pattern, caption, f"more {what}", f"less {what}")
    rows = [[name, "more" if mean > 0 else "less", f"{mean:+.3f}"] for name, mean in leading_regions(pattern)]
    caption = (
        "The regions that explain most of the pattern, which weighs both strength and size. "
        "The mean is the change that goes with one standard deviation of the log odds."
    )
    header = ["Region", f"{what[0].upper()}{what[1:]} in {one}", "Mean"]
    yield Exhibit(f"Leading regions: {title}", caption, [header, *rows[:_REGIONS_SHOWN]])
    caption = f"What the model multiplies each voxel by, for {one}. Weights also cancel noise, so read the pattern."
    yield shown("Weight map", weights, caption, "positive weight", "negative weight")
