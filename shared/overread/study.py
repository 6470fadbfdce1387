"""What training saw and found, from which the report and the export are made."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from overread.arrays import Array
from overread.frozen.storage import HOLDS_CASES, Part
from overread.tables.columns import Columns


@dataclass(frozen=True, eq=False)
class Strata(Part):
    """Each case's level of one fact, or -1 where it is not known."""

    kind = "strata"
    name: str
    levels: tuple[str, ...]
    codes: Array = field(metadata=HOLDS_CASES)


@dataclass(frozen=True, eq=False)
class Study(Part):
    """Arrays have one entry for each of the model's cases.

    `values` holds the named variables that `columns` describes. For files, `views` holds what the
    model started from, then what the modality's report needs. `folds` and `probabilities` are as
    in `Validated`, whose searches `searches` names.
    """

    kind = "study"
    columns: Columns | None
    values: Array = field(metadata=HOLDS_CASES)
    view_names: tuple[str, ...]
    views: tuple[Array, ...] = field(metadata=HOLDS_CASES)
    y: Array = field(metadata=HOLDS_CASES)
    groups: Array = field(metadata=HOLDS_CASES)
    folds: Array = field(metadata=HOLDS_CASES)
    probabilities: Array = field(metadata=HOLDS_CASES)
    searches: tuple[str, ...]
    subgroups: tuple[Strata, ...]
    candidates: tuple[str, ...]
    plan: dict[str, Any]
    versions: dict[str, str]

    @cached_property
    def held(self) -> Array:
        """The cases that the first round tested."""
        return np.flatnonzero(self.folds[0] >= 0)
