"""The trail as JSON lines that can be verified without the record."""

from collections.abc import Iterator, Sequence

from pydantic_core import to_json
from sqlalchemy import RowMapping, select

from overread_runtime.record import Record
from overread_runtime.record.audit import presented
from overread_runtime.record.schema import audit

ACTION = "export_audit"  # an export is itself recorded, and ends with that entry

_AT_ONCE = 500


def stored(record: Record, after: int, last: int) -> Iterator[Sequence[RowMapping]]:
    """In pieces, each with a transaction of its own."""
    query = select(audit).where(audit.c.number <= last).order_by(audit.c.number).limit(_AT_ONCE)
    while True:
        with record.read() as db:
            rows = db.execute(query.where(audit.c.number > after)).mappings().all()
        if not rows:
            return
        yield rows
        after = rows[-1]["number"]


def exported(record: Record, after: int, last: int) -> Iterator[bytes]:
    for rows in stored(record, after, last):
        yield b"".join(to_json({**presented(row), "hash": row["hash"]}) + b"\n" for row in rows)
