"""The evidence behind one reading."""

from collections.abc import Iterator, Mapping

import numpy as np

from overread.abilities import Weighing
from overread.arrays import Array
from overread.cases import Case
from overread.explain.attribution import attribution, log_odds
from overread.model import Model
from overread.report.exhibits import Picture
from overread.results import Evidence, Variable, Weighed
from overread.tables.columns import Columns


def evidence(model: Model, case: Case, blocks: Mapping[str, Array], label: str | None = None) -> Evidence:
    """For `label`, or else the first candidate. A row has no `blocks`."""
    if model.columns:
        X, rejected = model.columns.encode([case])
        if rejected:
            raise rejected[0]
    else:
        X = model.viewed(blocks, case)
    label = label or model.summary.classes[model.logits(model.projector(X)).argmax()]
    adds = attribution(model.projector, model.logits, X[0], model.summary.classes.index(label))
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


def _variables(columns: Columns, X: Array, adds: Array) -> Iterator[Variable]:
    percentiles = columns.percentiles(X)[0]
    for index in np.argsort(-np.abs(adds), kind="stable"):
        number, levels = X[0, index], columns.categories[index]
        value = None if np.isnan(number) else (*levels, "another category")[int(number)] if levels else float(number)
        percentile = None if np.isnan(percentiles[index]) else percentiles[index]
        yield Variable(name=columns.names[index], value=value, contribution=adds[index], percentile=percentile)
