"""A table's rows as cases."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import PurePath
from typing import Any

from overread.cases import Case, File, Row, Value
from overread.errors import Rejected
from overread.tables.names import name_key
from overread.tables.table import Table, read_table

LABEL_COLUMN, NAME_THE_LABELS = "label", "Say which of them holds the labels."
_PATIENT_NAMES = ("patient id", "patientid", "patient", "subject id", "subject", "mrn")
ID_NAMES = ("id", "case id", "sample id", "record id", *_PATIENT_NAMES)


@dataclass(frozen=True)
class Rows:
    """A case or a rejection for each row, in the file's order."""

    entries: list[Case | Rejected]
    id_column: str | None


def find_id(table: Table) -> str | None:
    return _first_named(table, ID_NAMES)


def find_patient(table: Table) -> str | None:
    return _first_named(table, _PATIENT_NAMES)


def id_columns(table: Table) -> list[str]:
    """Those that are named like an id, and so are never learned from."""
    return [name for name in table.columns if name_key(name) in ID_NAMES]


def _first_named(table: Table, keys: tuple[str, ...]) -> str | None:
    names = {name_key(name): name for name in table.columns}
    return next((names[key] for key in keys if key in names), None)


def labelled_rows(file: File, label: str | None = None, id_column: str | None = None) -> Rows:
    """Rows to train on. A column named like an id is one, unless `id_column` names another."""
    table = read_table(file)
    labels = table.require(label or LABEL_COLUMN, NAME_THE_LABELS)
    return _rows(table, labels, table.require(id_column) if id_column else find_id(table))


def rows_to_read(file: File, id_column: str | None) -> list[Case | Rejected]:
    """Rows named by the model's id column where the table has it, or the whole file's rejection."""
    try:
        table = read_table(file)
        return _rows(table, None, (table.find(id_column) if id_column else None) or find_id(table)).entries
    except Rejected as rejected:
        return [rejected]


def _rows(table: Table, label: str | None, id_column: str | None) -> Rows:
    patient, by_name = find_patient(table) or id_column, id_columns(table)
    names = [name for name in table.columns if name in (id_column, patient, *by_name)]
    ids = {name: table.texts(name) for name in names if name != label}
    columns = table.values(name for name in table.columns if name != label and name not in ids)
    if not table.find("file"):
        ids["file"] = [PurePath(table.name).name] * table.length
    variables, attributes = tuple(columns), tuple(ids)
    entries: list[Case | Rejected] = []
    texts = (ids.get(name or "") or table.texts(name) for name in (label, id_column, patient))
    rows = zip(*texts, _transposed(columns.values()), _transposed(ids.values()), strict=False)
    for index, (its_label, its_id, its_patient, values, known) in enumerate(rows):
        source = its_id or str(index + 1)
        if index in table.faults:
            entries.append(Rejected(table.name, "broken-row", f"row {index + 1} {table.faults[index]}", source))
        else:
            row, about = Row(variables, values), Row(attributes, known)
            entries.append(Case(source, (), row, its_label, its_patient or its_id, about, table.name))
    return Rows(entries, id_column)


def _transposed(columns: Collection[Sequence[Value]]) -> Iterator[Any]:
    return zip(*columns, strict=True) if columns else repeat(())
