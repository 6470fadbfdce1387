"""The report's part on how good the model is. All of it rests on held-out cases."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import roc_curve

from overread.arrays import Array
from overread.learned import KINDS, PictureOptions
from overread.learned.views import kind_of
from overread.learned.weights import DEFAULT
from overread.model import Model
from overread.report import charts
from overread.report.exhibits import UNDEFINED, Exhibit, Picture, interval, p_value
from overread.results import Figures
from overread.study import Study
from overread.validation import intervals, metrics

_WEAK_AUC = 0.9
_CURVES = 6  # classes with a curve of their own


def performance(model: Model, study: Study) -> Iterator[Exhibit]:
    validation, classes = model.summary.validation, model.summary.classes
    if not validation.held_out:
        yield Exhibit("No figures", "No case could be held out, so nothing is known of how good the model is.")
        return
    y, searches = study.y[study.held], study.probabilities[:, 0, study.held]
    yield Exhibit("Figures", "With 95% intervals. Top 2 and top 3 are rule-in II and III.", _overall(validation))
    header = ["Baseline", "Accuracy", "AUC", "Model's gain in AUC", "p"]
    rows = [
        [b.name, interval(b.accuracy, ".1%"), interval(b.auc), interval(b.auc_difference), p_value(b.auc_difference.p)]
        for b in validation.baselines
        if b.name not in KINDS.values()
    ]
    yield Exhibit(
        "Baselines", "Each is trained and tested in the model's own folds. DeLong's paired test.", [header, *rows]
    )
    yield from _kinds_of_measurements(model)
    if validation.or_worse:
        header = ["Finding", "AUC", "Sensitivity", "Specificity", "PPV", "NPV"]
        rows = [
            [
                f"{name} or worse",
                interval(c.auc),
                *(interval(e, ".1%") for e in (c.sensitivity, c.specificity, c.ppv, c.npv)),
            ]
            for name, c in validation.or_worse.items()
        ]
        yield Exhibit(
            "Each threshold", "A case is called so when those grades together are the likelier.", [header, *rows]
        )
    yield from _per_class(validation)
    counts = np.zeros((len(classes),) * 2, int)
    np.add.at(counts, (y, searches[0].argmax(axis=1)), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    picture = charts.heatmap(classes, shares, "First candidate", "Confirmed class", counts)
    yield Exhibit("Confusion matrix", "Cases, shaded by their share of the confirmed class.", pictures=[picture])
    yield _curves(model, study, y, searches)
    for strata in study.subgroups:
        rows = list(_subgroup_rows(model, study, strata.levels, strata.codes[study.held]))
        header = [strata.name, "Cases", "Accuracy", "AUC", "Plausible holds the truth"]
        header += [] if model.positive is None else [f"…among “{classes[model.positive]}”", "Observed", "Expected"]
        yield Exhibit(f"Results by {strata.name}", "", [header, *rows])


def _kinds_of_measurements(model: Model) -> Iterator[Exhibit]:
    validation, options = model.summary.validation, model.options
    if not isinstance(options, PictureOptions):
        return
    if options.backbone:
        kind = KINDS[kind_of(model.view)]
        caption = (
            f"The model reads {kind}. The learned ones come from the frozen vision model {options.backbone}. "
            "Where all three were tried, each has had a search of its own, and the classic ones win a tie."
        )
        rows = [
            [b.name, interval(b.accuracy, ".1%"), interval(b.auc)]
            for b in validation.baselines
            if b.name in KINDS.values()
        ]
        yield Exhibit("Classic and learned measurements", caption, [["Read", "Accuracy", "AUC"], *rows] if rows else ())
    elif (validation.auc.value or 0) < _WEAK_AUC:
        caption = (
            "This model reads only the classic measurements. A frozen vision model also sees what they leave out, such "
            "as lesions and texture, and on some tasks that turns a poor model into a useful one. To compare both, "
            f"install Overread's extra `learned`, run `overread weights add {DEFAULT}`, and train again."
        )
        yield Exhibit("What learned measurements might add", caption)


def _overall(figures: Figures) -> list[list[str]]:
    rows = {
        "Accuracy (top 1)": interval(figures.accuracy, ".1%"),
        "Top 2": interval(figures.top_2, ".1%") if len(figures.per_class) > 2 else UNDEFINED,
        "Top 3": interval(figures.top_3, ".1%") if len(figures.per_class) > 3 else UNDEFINED,
        "Balanced accuracy": interval(figures.balanced_accuracy, ".1%"),
        "AUC": interval(figures.auc),
        "Brier score (lower is better)": interval(figures.brier),
        "Calibration slope (ideally 1)": interval(figures.calibration_slope, ".2f"),
        "Weighted kappa": interval(figures.kappa),
        "Plausible holds the truth": interval(figures.coverage, ".1%"),
        "Plausible classes in a reading": interval(figures.plausible_classes, ".2f"),
    }
    return [["Figure", "Value"], *([name, value] for name, value in rows.items() if value != UNDEFINED)]


def _per_class(figures: Figures) -> Iterator[Exhibit]:
    header = ["Class", "Cases", "Sensitivity", "Specificity", "PPV", "NPV", "Plausible holds it"]
    rows = [
        [name, str(c.cases), *(interval(e, ".1%") for e in (c.sensitivity, c.specificity, c.ppv, c.npv, c.coverage))]
        for name, c in figures.per_class.items()
    ]
    yield Exhibit(
        "Each class against the rest", "For the first candidate, at the cohort's prevalence.", [header, *rows]
    )
    header = ["Class", "False positive rate", "False negative rate", "LR+", "LR\N{MINUS SIGN}", "Their ratio"]
    rows = [
        [name, *(interval(e, ".1%") for e in (c.false_positive_rate, c.false_negative_rate))]
        + [interval(e, ".2f") for e in (c.lr_positive, c.lr_negative, c.lr_ratio)]
        for name, c in figures.per_class.items()
    ]
    yield Exhibit("Errors and likelihood ratios", "A dash stands for a division by zero.", [header, *rows])


def _curves(model: Model, study: Study, y: Array, searches: Array) -> Exhibit:
    classes, ours = model.summary.classes, searches[0]
    if model.positive is not None:
        truth = y == model.positive
        cases = {name: (truth, p[:, model.positive]) for name, p in zip(study.searches[:-1], searches, strict=False)}
        subject, risks = f"For the class “{classes[model.positive]}”.", ours[:, model.positive]
    else:
        largest = np.argsort(-np.bincount(y), kind="stable")[:_CURVES]
        cases = {classes[c]: (y == c, ours[:, c]) for c in largest}
        subject = f"ROC and decision curves for the {len(largest)} largest classes; calibration of the first candidate."
        truth, risks = ours.argmax(axis=1) == y, ours.max(axis=1)
    cases = {name: pair for name, pair in cases.items() if 0 < pair[0].mean() < 1}
    pictures: list[Picture] = []
    with charts.chart(pictures, "1 \N{MINUS SIGN} specificity", "Sensitivity") as axes:
        axes.plot([0, 1], [0, 1], **charts.GUIDE)
        points = {name: roc_curve(*pair)[:2] for name, pair in cases.items()}
        charts.lines(axes, {name: tuple(np.unique(np.round(xy, 3), axis=1)) for name, xy in points.items()})
    with charts.chart(pictures, "Probability given", "Share that came true") as axes:
        axes.plot([0, 1], [0, 1], **charts.GUIDE)
        groups = study.groups[study.held]
        bins = np.array_split(np.argsort(risks, kind="stable"), int(np.clip(len(y) // 25, min(2, len(y)), 10)))
        seen = np.array([[*dict(intervals.proportion(truth[b], groups[b])).values()] for b in bins])
        reach = np.abs(seen[:, 1:] - seen[:, :1]).T
        axes.errorbar([risks[b].mean() for b in bins], seen[:, 0], reach, fmt="o-", color=charts.COLOURS[0], ms=3, lw=1)
    with charts.chart(pictures, "Probability at which one would act", "Net benefit") as axes:
        cuts, top = np.linspace(0.01, 0.9, 90), max((ill.mean() for ill, _ in cases.values()), default=1)

        def benefit(ill: Array, risk: Array) -> tuple[Array, Array]:
            return cuts, np.array([((risk >= t) * np.where(ill, 1, -t / (1 - t))).mean() for t in cuts])

        charts.lines(axes, {name: benefit(*pair) for name, pair in cases.items()})
        if model.positive is not None:
            axes.plot(*benefit(truth, np.ones(len(y))), color="#888888", linewidth=0.8, label="acting on all")
        axes.axhline(0, **charts.GUIDE)
        axes.set_ylim(-0.1 * top, 1.1 * top)
    return Exhibit("ROC, calibration and decision curves", subject, pictures=pictures)


def _subgroup_rows(model: Model, study: Study, levels: tuple[str, ...], codes: Array) -> Iterator[list[str]]:
    for code, level in [*enumerate(levels), (-1, "not known")]:
        if len(some := study.held[codes == code]):
            y, groups, p = study.y[some], study.groups[some], study.probabilities[0, 0, some]
            covered = model.reference.plausible(p)[np.arange(len(y)), y]
            row = [level, str(len(y)), interval(intervals.proportion(p.argmax(axis=1) == y, groups), ".1%")]
            row += [interval(metrics.auc(p, y, groups)), interval(intervals.proportion(covered, groups), ".1%")]
            if model.positive is not None:
                ill = y == model.positive
                row += [interval(intervals.proportion(covered[ill], groups[ill]), ".1%")]
                row += [f"{ill.mean():.1%}", f"{p[:, model.positive].mean():.1%}"]
            yield row
