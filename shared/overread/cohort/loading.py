"""Gather and measure a labelled cohort in this process."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from overread.arrays import Array
from overread.cases import Case, sift
from overread.errors import CannotTrain
from overread.gathering import Gathered, find_tables, gather_files, gather_tables
from overread.measuring import measure
from overread.modality import Modality

Source = str | Path | Iterable[Case]


def load_cohort(
    modality: Modality,
    inputs: Sequence[Source],
    options: Mapping[str, Any],
    label: str | None,
    labels: str | Path | None,
    id_column: str | None,
    together: bool = False,
) -> tuple[Gathered, list[Mapping[str, Array]]]:
    """The usable cases, and their blocks unless they are rows."""
    paths = [given for given in inputs if isinstance(given, str | Path)]
    if modality.takes_rows:
        gathered = gather_tables(find_tables(paths, modality), label, id_column)
    else:
        gathered = gather_files(paths, modality, labels, label, id_column, together)
    gathered.add(case for given in inputs if not isinstance(given, str | Path) for case in given)
    blocks: list[Mapping[str, Array]] = []
    if not modality.takes_rows:
        blocks, rejected = sift(gathered.cases, lambda case: measure(modality.name, case, options).blocks)
        gathered.cases = [case for place, case in enumerate(gathered.cases) if place not in rejected]
        gathered.rejected += rejected.values()
    if gathered.rejected and not gathered.cases:
        raise CannotTrain(f"No case can be used. {gathered.rejected[0]}")
    return gathered, blocks
