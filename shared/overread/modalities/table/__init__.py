"""Lab tables: each row is a case, and its columns are the measurements."""

from overread.modality import Modality
from overread.tables.grid import SUFFIXES

TABLE = Modality(name="table", suffixes=SUFFIXES, learner_module="overread.modalities.table.search")
