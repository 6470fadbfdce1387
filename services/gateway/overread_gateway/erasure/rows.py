"""Delete cases, and all that hangs on them by the schema's foreign keys."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, Connection, ForeignKey, Table, delete, select

from overread_runtime.record.database import chunks
from overread_runtime.record.schema import artifacts, cases, metadata


@dataclass
class Deleted:
    counts: Counter[str] = field(default_factory=Counter)  # by table
    files: list[str] = field(default_factory=list)  # locations in the store


def hanging_on(table: Table = cases) -> set[Table]:
    """The table, and all whose rows go with its rows."""
    return {table}.union(*(hanging_on(key.parent.table) for key in _references(table)))


def delete_cases(db: Connection, case_ids: Sequence[str], deleted: Deleted) -> None:
    for some in chunks(case_ids):
        delete_rows(db, cases, cases.c.id.in_(some), deleted)


def delete_rows(db: Connection, table: Table, which: ColumnElement[bool], deleted: Deleted) -> None:
    for key in _references(table):
        delete_rows(db, key.parent.table, key.parent.in_(select(key.column).where(which)), deleted)
    if table is artifacts:
        deleted.files += db.scalars(select(artifacts.c.location).where(which))
    deleted.counts += Counter({table.name: db.execute(delete(table).where(which)).rowcount})


def _references(table: Table) -> Iterator[ForeignKey]:
    return (key for other in metadata.sorted_tables for key in other.foreign_keys if key.references(table))
