"""The vessel paper's analysis of single segments, as part of a model's report."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from overread.arrays import Array
from overread.frozen.bags import parts_of
from overread.modalities.vessels import GROUPS, SEGMENT_COLUMNS
from overread.model import Model
from overread.reducers import Discriminants, Encoder, KMeansFilter, Reducer, SubsetEnumeration
from overread.reducers.discriminants import separability, structure_coefficients
from overread.reducers.voting import part_scorer
from overread.report import charts
from overread.report.exhibits import Exhibit, interval
from overread.study import Study
from overread.validation.folds import deal_folds, splits
from overread.validation.intervals import proportion

FEATURES = SEGMENT_COLUMNS[1:]


@dataclass(frozen=True)
class _Group:
    """One group's segments, raw and scaled, with their classes and patients, and those that the filter keeps."""

    raw: Array
    X: Array
    y: Array
    patients: Array
    kept: Array


def segment_exhibits(model: Model, study: Study, selection: SubsetEnumeration, paper: Reducer) -> Iterator[Exhibit]:
    yield Exhibit(
        "What geometry can show",
        "Vessel geometry alone grades diabetic retinopathy poorly. The grades are defined by lesions such as "
        "microaneurysms, haemorrhages and exudates, and this model does not see them.",
    )
    groups = {}
    for number, name in enumerate(GROUPS):
        raw, cases = parts_of(study.views[study.view_names.index("segments")], len(SEGMENT_COLUMNS), number)
        if len(set(y := study.y[cases])) == len(model.summary.classes):
            X = Encoder(logs=True).freeze(raw, y)(raw)
            groups[name] = _Group(raw, X, y, study.groups[cases], KMeansFilter().learn(X, y)[1])
    if not groups:
        return
    pooled = np.vstack([group.X for group in groups.values()])
    pooled /= np.maximum(np.linalg.norm(pooled, axis=0), 1e-12)
    picture = charts.heatmap(FEATURES, pooled.T @ pooled)
    yield Exhibit("Correlations of the segments' features", "Within each group, pooled.", pictures=[picture])
    yield _separability(groups)
    yield _structure(groups, selection)
    yield _errors(groups, paper, model.summary.seed)


def _separability(groups: Mapping[str, _Group]) -> Exhibit:
    def both(group: _Group, subsets: Array | None) -> list[str]:
        pairs = zip(
            separability(group.X, group.y, subsets),
            separability(group.X[group.kept], group.y[group.kept], subsets),
            strict=True,
        )
        return [f"{before:.3f} → {after:.3f}" for before, after in pairs]

    columns = [
        [*both(g, np.arange(len(FEATURES))[:, None]), *both(g, None), f"{len(g.y)} → {len(g.kept)}"]
        for g in groups.values()
    ]
    rows = zip([*FEATURES, "All together", "Segments"], *columns, strict=True)
    caption = (
        "The criterion tr(T⁻¹B), before → after the k-means filter. The filter keeps the segments that agree with "
        "their label, so the second number rises even for random labels. Only the held-out error below can be trusted."
    )
    return Exhibit("Separability of each feature", caption, [["Feature", *groups], *rows])


def _structure(groups: Mapping[str, _Group], selection: SubsetEnumeration) -> Exhibit:
    columns = []
    for group in groups.values():
        X, y = group.X[group.kept], group.y[group.kept]
        chosen = selection.freeze(X, y).columns
        first = Discriminants().freeze(X[:, chosen], y)(X[:, chosen])[:, :1]
        coefficients = structure_coefficients(X, first, y)[:, 0]
        columns.append([f"{value:+.2f}{' •' * (index in chosen)}" for index, value in enumerate(coefficients)])
    caption = "Each feature's correlation with the first discriminant. A dot marks the subset that enumeration chose."
    return Exhibit("Structure coefficients", caption, [["Feature", *groups], *zip(FEATURES, *columns, strict=True)])


def _errors(groups: Mapping[str, _Group], paper: Reducer, seed: int) -> Exhibit:
    rows = []
    for name, group in groups.items():
        folds, wrong = deal_folds(group.y, group.patients, seed), np.zeros((3, len(group.y)), bool)
        wrong[0] = group.y != np.bincount(group.y).argmax()
        for train, test in splits(folds):
            for row, reducer in ((1, None), (2, paper)):
                scorer = part_scorer(group.raw[train], group.y[train], reducer)
                wrong[row, test] = scorer(group.raw[test]).argmax(axis=1) != group.y[test]
        held = folds >= 0
        rows.append([name, *(interval(proportion(each[held], group.patients[held]), ".1%") for each in wrong)])
    header = ["Group", "The commonest class", "Before: all features", "After: filter, subset and discriminants"]
    caption = "The share of held-out patients' segments that get the wrong class. Only training is filtered."
    return Exhibit("Error before and after", caption, [header, *rows])
