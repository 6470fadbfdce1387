"""The report's part on how the classes lie: their similarity, and the components that part them."""

from collections.abc import Iterator

import numpy as np

from overread.arrays import Array
from overread.classifiers import LDA, SVM
from overread.frozen.steps import Encode, Subspace
from overread.model import Model
from overread.reducers import PCA, Encoder
from overread.reducers.ranking import fisher_ratios
from overread.report import charts
from overread.report.exhibits import Exhibit, Picture
from overread.study import Study
from overread.validation.folds import deal_folds, splits
from overread.validation.search import Cohort

_SAMPLE, _DOTS = 3000, 600  # cases
_COMPONENTS = 60


def structure(model: Model, study: Study) -> Iterator[Exhibit]:
    # The places in a bag of parts mean nothing, so there the named variables stand in.
    inputs = study.views[0] if study.views and isinstance(model.projector, Encode | Subspace) else study.values
    if model.modality.wide or model.beside:  # its views are too large to keep, so their leading components stand in
        inputs = model.atlas.features[:, : -2 if model.beside else -1]
    views = {"inputs": inputs, "features": model.atlas.features}
    cohort = Cohort(views, study.y, study.groups).sample(_SAMPLE, model.summary.seed)
    yield _class_similarity(model, cohort)
    if model.variables:
        order = np.argsort(-model.reliance)[:15][::-1]
        bars: list[Picture] = []
        with charts.chart(bars, "Share of the model's reliance", "", (5.5, 0.9 + 0.2 * len(order))) as axes:
            names = [charts.short(model.variables.names[index]) for index in order]
            axes.barh(range(len(order)), model.reliance[order], tick_label=names, color=charts.COLOURS[0])
        caption = "Each variable's mean squared contribution to the log odds. It shows use, not cause."
        yield Exhibit("What the model leans on", caption, pictures=bars)

    everyone = np.arange(len(cohort.y))
    components, _, total = _components(model, cohort, everyone, everyone)
    ranking = np.argsort(-fisher_ratios(components, cohort.y), kind="stable")
    counts, shares = np.arange(1, len(ranking) + 1), components.var(axis=0) / total
    pictures: list[Picture] = []
    with charts.chart(pictures, "Components", "Share of the variance explained") as axes:
        curves = {"by variance": shares, "by Fisher ratio": shares[ranking]}
        charts.lines(axes, {name: (counts, each.cumsum()) for name, each in curves.items()}, "o")
        axes.set_ylim(0, 1.02)
    if accuracies := _accuracies(model, cohort, len(ranking)):
        with charts.chart(pictures, "Components", "Held-out accuracy") as axes:
            charts.lines(axes, accuracies, "o")
            axes.axhline(np.bincount(cohort.y).max() / len(cohort.y), **charts.GUIDE, label="the commonest class")
    caption = (
        "Principal components in order of variance, and after Fisher ranking. The accuracy is that of linear "
        "discriminants in five folds, with the components and their ranking fitted inside each."
    )
    yield Exhibit("Components", caption, pictures=pictures)
    if len(ranking) > 1:
        yield _leading(model, components[:, ranking[:2]], cohort.y, ranking[:2] + 1)


def _class_similarity(model: Model, cohort: Cohort) -> Exhibit:
    features, members = cohort.views["features"], np.eye(len(model.summary.classes))[cohort.y]
    others = cohort.groups[:, None] != cohort.groups
    totals = members.T @ (np.vstack(list(model.atlas.between(features, features))) * others) @ members
    pairs = members.T @ others @ members
    means = np.divide(totals, pairs, out=np.full(pairs.shape, np.nan), where=pairs > 0)
    texts = np.where(pairs > 0, np.char.mod("%.2f", means), "")
    pictures = [charts.heatmap(model.summary.classes, means, texts=texts)] if pairs.any() else []
    return Exhibit("Similarity between classes", "The mean over all pairs of different patients.", pictures=pictures)


def _components(model: Model, cohort: Cohort, train: Array, test: Array) -> tuple[Array, Array, float]:
    """Both sets of cases on the training cases' components, and the total variance."""
    X, y = cohort.views["inputs"], cohort.y[train]
    if not (isinstance(model.projector, Subspace) or model.modality.wide or model.beside):
        X = Encoder(model.columns.categorical if model.columns else ()).freeze(X[train], y)(X)
    subspace = PCA(_COMPONENTS).freeze(X[train], y)
    return subspace(X[train]), subspace(X[test]), float(X[train].var(axis=0).sum()) or 1.0


def _accuracies(model: Model, cohort: Cohort, most: int) -> dict[str, tuple[Array, Array]]:
    counts = np.unique(np.geomspace(1, most, 14).round().astype(int))
    folds, hits = deal_folds(cohort.y, cohort.groups, model.summary.seed), np.zeros((2, len(counts)))
    for train, test in splits(folds):
        seen, unseen, _ = _components(model, cohort, train, test)
        orders = (np.arange(seen.shape[1]), np.argsort(-fisher_ratios(seen, cohort.y[train]), kind="stable"))
        for row, column in np.ndindex(hits.shape):
            kept = orders[row][: counts[column]]
            scores = LDA().freeze(seen[:, kept], cohort.y[train])(unseen[:, kept])
            hits[row, column] += (scores.argmax(axis=1) == cohort.y[test]).sum()
    tested = (folds >= 0).sum()
    return {"by variance": (counts, hits[0] / tested), "by Fisher ratio": (counts, hits[1] / tested)} if tested else {}


def _leading(model: Model, points: Array, y: Array, numbers: Array) -> Exhibit:
    points = points / points.std(axis=0)
    shown = np.argsort(-np.bincount(y), kind="stable")[: len(charts.COLOURS)]
    points, y = points[np.isin(y, shown)], y[np.isin(y, shown)]
    shown, y = np.unique(y, return_inverse=True)
    balanced = np.concatenate([np.resize(np.flatnonzero(y == c), np.bincount(y).max()) for c in range(len(shown))])
    plane = (SVM() if len(shown) == 2 else LDA()).freeze(points[balanced], y[balanced])
    dots = np.random.default_rng(0).permutation(len(y))[:_DOTS]
    pictures: list[Picture] = []
    with charts.chart(pictures, f"Component {numbers[0]}", f"Component {numbers[1]}", (5.6, 4.2)) as axes:
        for label, name in enumerate(model.summary.classes[c] for c in shown):
            across, up = points[dots[y[dots] == label]].T
            colour, marker = charts.COLOURS[label], "o^svDPX*"[label]
            axes.scatter(across, up, 14, colour, marker=marker, alpha=0.7, linewidths=0, label=charts.short(name))
        grid = np.meshgrid(np.linspace(*axes.get_xlim(), 150), np.linspace(*axes.get_ylim(), 150))
        scores = plane(np.column_stack([each.ravel() for each in grid]))
        for label in range(len(shown)):
            lead = scores[:, label] - np.delete(scores, label, axis=1).max(axis=1)
            if lead.min() < 0 < lead.max():
                axes.contour(*grid, lead.reshape(150, 150), [0], colors="#444444", linewidths=0.8)
    caption = (
        "The two components with the highest Fisher ratio, and the planes that part equally weighted classes there. "
        "It is fitted on the cases that it shows, so it looks better than the model is."
    )
    return Exhibit("The leading components", caption, pictures=pictures)
