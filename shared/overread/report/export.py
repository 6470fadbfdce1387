"""What a statistician needs to check a model, as CSV files in one zip."""

import io
import zipfile
from collections.abc import Iterator, Sequence

import numpy as np

from overread.arrays import Array
from overread.frozen.predictors import Mixture, Planes
from overread.frozen.steps import Affine, Chain, Encode
from overread.model import Model
from overread.spreadsheets import write_csv
from overread.study import Study

Rows = Iterator[Sequence[object]]

MAX_SIMILARITY_CASES = 3000


def export(model: Model) -> bytes:
    """A zip of measurements, folds, held-out candidates, similarities and coefficients, with seed and versions."""
    study = model.whole_study
    sources = model.sources or [str(number + 1) for number in range(len(study.y))]
    tables = {
        "about": _about(model, study),
        "measurements": _measurements(model, study, sources),
        "folds": _folds(study, sources),
        "held_out": _held_out(model, study, sources),
        "coefficients": _coefficients(model),
    }
    if len(sources) <= MAX_SIMILARITY_CASES:
        tables["similarity"] = _similarity(model, sources)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as files:
        for name, rows in tables.items():
            with io.TextIOWrapper(files.open(f"{name}.csv", "w", force_zip64=True), "utf-8", "replace", "") as file:
                write_csv(file, rows)
        for exhibit in model.modality.learner.exhibits(model, study) if model.modality.wide else ():
            for each in exhibit.files:  # the coefficients of a wide view, as maps
                files.writestr(each.label, each.content)
    return archive.getvalue()


def _about(model: Model, study: Study) -> Rows:
    summary = model.summary
    yield "name", "value"
    yield from {"notice": summary.notice, "pipeline": summary.pipeline, "scheme": summary.validation.scheme}.items()
    yield from ((name, value) for name, value in study.plan.items() if value not in (None, {}))
    yield from study.versions.items()
    if len(study.y) > MAX_SIMILARITY_CASES:
        yield "similarity", f"left out above {MAX_SIMILARITY_CASES} cases"


def _measurements(model: Model, study: Study, sources: Sequence[str]) -> Rows:
    """Named variables as they were read, and for a model of pixels its features."""
    names, categories = (study.columns.names, study.columns.categories) if study.columns else ((), ())
    features = model.atlas.features[:, : 0 if model.variables else None]
    yield "source", "label", *names, *(_feature_names(model) if features.size else ())
    for source, label, row, its_features in zip(sources, study.y, study.values, features, strict=True):
        pairs = zip(row.tolist(), categories, strict=True)
        values = (None if value != value else levels[int(value)] if levels else value for value, levels in pairs)
        yield source, model.summary.classes[label], *values, *its_features.tolist()


def _folds(study: Study, sources: Sequence[str]) -> Rows:
    yield "source", "group", *(f"fold_in_repeat_{number + 1}" for number in range(len(study.folds)))
    for source, group, folds in zip(sources, study.groups.tolist(), study.folds.T.tolist(), strict=True):
        yield source, group + 1, *(fold + 1 or None for fold in folds)


def _held_out(model: Model, study: Study, sources: Sequence[str]) -> Rows:
    classes = model.summary.classes
    places = range(min(3, len(classes)))
    baselines = study.searches[1:-1] if model.positive is not None else ()
    yield (
        "source", "repeat", "fold", "label", *(f"candidate_{place + 1}" for place in places),
        *(f"p({name})" for name in classes), *(f"p({model.summary.positive}) by {name}" for name in baselines),
    )  # fmt: skip
    for repeat, case in np.argwhere(study.folds >= 0).tolist():
        ours, *theirs = study.probabilities[:, repeat, case].tolist()
        ranking = sorted(range(len(classes)), key=lambda c: -ours[c])
        yield (
            sources[case], repeat + 1, study.folds[repeat, case] + 1, classes[study.y[case]],
            *(classes[ranking[place]] for place in places), *ours,
            *(p[model.positive] for p in theirs[: len(baselines)]),
        )  # fmt: skip


def _similarity(model: Model, sources: Sequence[str]) -> Rows:
    yield "source", *sources
    rows = (row for some in model.atlas.between(model.atlas.features, model.atlas.features) for row in some.round(5))
    yield from ((source, *row.tolist()) for source, row in zip(sources, rows, strict=True))


def _feature_names(model: Model) -> list[str]:
    if isinstance(model.projector, Encode) and model.variables:
        return model.projector.names(model.variables.names, model.variables.categories)
    return [f"feature_{number + 1}" for number in range(model.atlas.features.shape[1])]


def _coefficients(model: Model) -> Rows:
    """The weight of each feature in each linear score. Kernels and neighbours have none."""
    classes, (*before, last) = model.summary.classes, model.scorer.steps
    scores: dict[str, Array] = {}
    if isinstance(last, Affine):
        slope, offsets = model.calibration.slope, model.calibration.offsets
        weights = np.vstack([slope * last.weights, slope * last.offsets + offsets])
        scores = {f"logit({name})": weights[:, c] for c, name in enumerate(classes)}
    elif isinstance(last, Planes):
        scores = {f"plane {n}": each for n, each in enumerate(np.vstack([last.weights, last.offsets]).T, 1)}
    elif isinstance(last, Mixture):
        scores = {f"gate {n}": each for n, each in enumerate(last.gate.T, 1)}
        scores |= {
            f"expert {e + 1} logit({classes[c]})": last.experts[:, e, c] for e, c in np.ndindex(last.experts.shape[1:])
        }
    names, projector = _feature_names(model), model.projector
    weights = np.empty((len(names) + 1, 0))
    if scores:  # the reducers before the classifier are linear, so their weights fold into its own
        reduced = Chain(tuple(before))(np.eye(len(names) + 1, len(names)))
        weights = np.column_stack([reduced, np.ones(len(reduced))]) @ np.column_stack(list(scores.values()))
        weights[:-1] -= weights[-1]
    coding = ("knees", "centres", "gains") if isinstance(projector, Encode) else ()
    yield "feature", *(name[:-1] for name in coding), *scores
    for index, name in enumerate(names):
        yield name, *(getattr(projector, each)[index] for each in coding), *weights[index].tolist()
    yield "intercept", *(None for _ in coding), *weights[-1].tolist()
