"""A vision model's weights among the artifacts, where every worker finds them."""

from sqlalchemy import delete, select

from overread_runtime import artifacts
from overread_runtime.record import Record
from overread_runtime.record.schema import artifacts as table
from overread_runtime.stores import Store

_KIND = "backbone"
_ALL = select(table).where(table.c.kind == _KIND, table.c.case_id.is_(None)).order_by(table.c.id)


class StoredWeights:
    def __init__(self, record: Record, store: Store) -> None:
        self._record, self._store = record, store

    def pins(self) -> list[str]:
        with self._record.read() as db:
            return [row.name for row in db.execute(_ALL)]

    def content(self, pin: str) -> bytes:
        with self._record.read() as db:
            artifact = db.execute(_ALL.where(table.c.name == pin)).one()
        try:
            return artifacts.fetch(self._store, artifact)
        except artifacts.Damaged:
            return b""  # its reader checks it against the pin, and says how to add it again

    def add(self, pin: str, content: bytes) -> None:
        """Adding again replaces a damaged copy."""
        stored = artifacts.put(self._store, _KIND, pin, content)
        with self._record.write() as db:
            same = delete(table).where(table.c.kind == _KIND, table.c.name == pin)
            replaced = db.scalars(same.returning(table.c.location)).all()
            artifacts.attach(db, [stored])
        for location in replaced:
            self._store.delete(location)
