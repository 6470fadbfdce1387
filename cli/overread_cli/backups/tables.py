"""A record's rows as compressed JSON lines, whatever its revision and its kind of database."""

import gzip
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import JSON, Connection, LargeBinary, MetaData, Table, event, insert, select

from overread_runtime.record import schema

_PIECE_BYTES, _ROWS_AT_ONCE = 2**21, 200


def tables_in(db: Connection) -> dict[str, Table]:
    """Overread's own as they are in this database, each after those that it refers to."""
    found = MetaData()

    @event.listens_for(found, "column_reflect")
    def keep_nulls(inspector: object, table: Table, column: dict[str, Any]) -> None:
        column["type"] = schema.Json if isinstance(column["type"], JSON) else column["type"]

    found.reflect(db, only=lambda name, _: name in schema.metadata.tables)
    return {table.name: table for table in found.sorted_tables}


def dump(db: Connection, table: Table) -> Iterator[tuple[bytes, int]]:
    """Pieces, each with its number of rows. A piece's first line names the columns."""
    binary, lines, size = _binary(table, table.c.keys()), [], 0
    for row in db.execute(select(table), execution_options={"yield_per": _ROWS_AT_ONCE}):
        values = list(row)
        for place in binary:
            values[place] = values[place] if values[place] is None else b64encode(values[place]).decode()
        lines.append(to_json(values))
        if (size := size + len(lines[-1])) > _PIECE_BYTES:
            yield _piece(table, lines), len(lines)
            lines, size = [], 0
    if lines:
        yield _piece(table, lines), len(lines)


def load(db: Connection, table: Table, piece: bytes) -> None:
    names, *rows = map(from_json, gzip.decompress(piece).split(b"\n"))
    for place in _binary(table, names):
        for values in rows:
            values[place] = values[place] if values[place] is None else b64decode(values[place])
    db.execute(insert(table), [dict(zip(names, values, strict=True)) for values in rows])


def _piece(table: Table, lines: list[bytes]) -> bytes:
    return gzip.compress(b"\n".join([to_json([str(name) for name in table.c.keys()]), *lines]), 1)  # noqa: SIM118


def _binary(table: Table, names: Sequence[str]) -> list[int]:
    return [place for place, name in enumerate(names) if isinstance(table.c[name].type, LargeBinary)]
