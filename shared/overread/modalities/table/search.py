"""The pipelines that validation may choose from for a table."""

from overread.modalities.table import TableOptions
from overread.model import Model
from overread.reducers import BestSubset
from overread.report.exhibits import Exhibit
from overread.study import Study
from overread.validation.search import Recipe, Shape
from overread.validation.spaces import variable_space


def search_space(options: TableOptions, shape: Shape) -> list[Recipe]:
    reducer = BestSubset() if options.subset else None
    return variable_space("row", shape, reducer, [options.experts] if options.experts else [2, 3, 4])


def exhibits(model: Model, study: Study) -> list[Exhibit]:
    from overread.risk.exhibits import risk_exhibits  # only a report needs them

    return risk_exhibits(model, study)
