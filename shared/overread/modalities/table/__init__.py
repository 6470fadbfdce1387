"""Lab tables: each row is a case, and its columns are the measurements."""

from pydantic import Field

from overread.modality import Modality, Options
from overread.tables.grid import SUFFIXES


class TableOptions(Options):
    subset: bool = Field(False, description="Give the classifier only the best subset of the columns.")
    experts: int | None = Field(None, ge=2, le=10, description="For `me`. By default validation chooses 2 to 4.")


TABLE = Modality(
    name="table", suffixes=SUFFIXES, learner_module="overread.modalities.table.search", options=TableOptions
)
