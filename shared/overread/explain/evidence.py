"""The evidence behind one reading."""

from collections.abc import Iterator, Mapping

import numpy as np

from overread.abilities import Weighing
from overread.arrays import Array
from overread.cases import Case
from overread.explain.attribution import attribution, log_odds
from overread.learned.views import classic_part
from overread.measuring import named_scalars
from overread.model import Model
from overread.report.exhibits import Picture
from overread.results import Evidence, Variable, Weighed
from overread.tables.columns import Columns


def evidence(
    model: Model, case: Case, blocks: Mapping[str, Array], label: str | None = None, arrays: Mapping[str, Array] = {}
) -> Evidence:
    """For `label`, or else the first candidate. A row has no `blocks`. A heat map needs the prepared `arrays`."""
    if model.columns:
        X, rejected = model.columns.encode([case])
        if rejected:
            raise rejected[0]
    else:
        X = model.viewed(blocks, case)
    label = label or model.summary.classes[model.logits(model.projector(X)).argmax()]
    adds = attribution(model.projector, model.logits, X[0], model.summary.classes.index(label))
    if model.beside:
        from overread.learned.evidence import heat_maps  # only such a model needs the vision model

        maps = heat_maps(model, X, model.summary.classes.index(label), arrays)
        shown = {name: Picture(content).uri for name, content in maps.items()}
        return Evidence(label=label, variables=_beside(model, model.beside, blocks, adds), pictures=shown)
    variables = list(_variables(model.variables, X, adds)) if model.variables else []
    made = {} if model.columns else model.modality.measurer.explain(model.view, blocks, adds)
    objects: list[Weighed] = []
    if not model.columns and isinstance(measurer := model.modality.measurer, Weighing):

        def of_label(rows: Array) -> Array:
            return log_odds(model.logits(model.projector(rows)), np.full(len(rows), model.summary.classes.index(label)))

        objects, more = measurer.weigh(model.view, blocks, of_label, case)
        made = {**made, **more}
    pictures = {name: Picture(content).uri for name, content in made.items() if "." not in name}
    files = {name: Picture(content, "application/octet-stream").uri for name, content in made.items() if "." in name}
    return Evidence(label=label, variables=variables, objects=objects, pictures=pictures, files=files)


def _beside(model: Model, columns: Columns, blocks: Mapping[str, Array], adds: Array) -> list[Variable]:
    """The classic measurements of a case that its embedding decided. Of those that add 0, the least usual lead."""
    own, scalars = classic_part(model.view), named_scalars(model.modality, blocks)
    shares = dict(zip(model.modality.measurer.view_names(own) if own else (), adds, strict=False))
    X = np.array([[scalars.get(name) for name in columns.names]], float)
    found = _variables(columns, X, np.array([shares.get(name, 0) for name in columns.names]))
    measured = [each for each in found if each.name in scalars]
    return sorted(
        measured,
        key=lambda each: (-abs(each.contribution), 0 if each.percentile is None else -abs(each.percentile - 0.5)),
    )


def _variables(columns: Columns, X: Array, adds: Array) -> Iterator[Variable]:
    percentiles = columns.percentiles(X)[0]
    for index in np.argsort(-np.abs(adds), kind="stable"):
        number, levels = X[0, index], columns.categories[index]
        value = None if np.isnan(number) else (*levels, "another category")[int(number)] if levels else float(number)
        percentile = None if np.isnan(percentiles[index]) else percentiles[index]
        yield Variable(name=columns.names[index], value=value, contribution=adds[index], percentile=percentile)
