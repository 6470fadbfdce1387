"""A BIDS data set: its scans, and what `participants.tsv` says of each person."""

import glob
import os
from functools import lru_cache
from pathlib import Path

from overread.cases import File, Value
from overread.tables.table import Table, read_table

PARTICIPANTS, ID = "participants.tsv", "participant_id"
LABEL_NAMES = ("label", "group", "diagnosis", "dx")


def is_data_set(folder: Path) -> bool:
    return (folder / PARTICIPANTS).is_file() and any(folder.glob("sub-*"))


def scans(folder: str, suffix: str) -> list[str]:
    """Every session's scans of one kind, such as T1w. Derivatives and source data are not among them."""
    patterns = (f"sub-*/{session}anat/sub-*_{suffix}.nii{gz}" for session in ("", "ses-*/") for gz in ("", ".gz"))
    return [os.path.join(folder, name) for each in patterns for name in glob.glob(each, root_dir=folder)]  # noqa: PTH118, PTH207


def participant(scan: str) -> tuple[str, dict[str, Value]] | None:
    """The id and the attributes of the person whom a scan in a data set shows."""
    for folder in Path(scan).absolute().parents[1:3]:
        if folder.name.startswith("sub-") and (table := folder.parent / PARTICIPANTS).is_file():
            return folder.name, _attributes(table, table.stat().st_mtime_ns).get(folder.name, {})
    return None


def ids(table: Table) -> list[str]:
    """As their folders are named, whether or not the table has the prefix."""
    return [f"sub-{(name or '').removeprefix('sub-')}" for name in table.texts(table.require(ID))]


@lru_cache(maxsize=4)
def _attributes(path: Path, changed: int) -> dict[str, dict[str, Value]]:
    table = read_table(File.at(path))
    columns = table.values(name for name in table.columns if name != table.find(ID))
    return {name: {column: cells[row] for column, cells in columns.items()} for row, name in enumerate(ids(table))}
