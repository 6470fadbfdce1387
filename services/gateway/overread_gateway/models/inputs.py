"""What a form must ask for, to read a case with a model."""

from collections.abc import Iterator

import numpy as np

from overread.model import Model
from overread.tables.columns import Columns
from overread.tables.names import split_unit
from overread_client.schemas import Input, Inputs


def inputs_of(model: Model) -> Inputs:
    measured = {name for block in model.modality.blocks for name in block.scalars}
    columns = list(_described(model.columns)) if model.columns else []
    for column, share in zip(columns, model.reliance, strict=False):
        column.reliance = float(share)
    attributes = (
        [each for each in _described(model.covariates) if each.name not in measured] if model.covariates else []
    )
    return Inputs(columns=columns, attributes=attributes)


def _described(columns: Columns) -> Iterator[Input]:
    for name, levels, quantiles in zip(columns.names, columns.categories, columns.quantiles.T, strict=True):
        title, unit = split_unit(name)
        low, median, high = [None] * 3 if levels or np.isnan(quantiles).all() else quantiles[[0, 50, -1]].tolist()
        yield Input(name=name, title=title, unit=unit, categories=levels, low=low, median=median, high=high)
