"""A checkpoint outside the record. Who can write to the database can compute a new chain, but not one that meets it."""

import hashlib
import secrets
from contextlib import suppress
from typing import NamedTuple, Self

from sqlalchemy import select

from overread.home import home
from overread_runtime.record import Record
from overread_runtime.record.audit import HEAD
from overread_runtime.record.schema import audit


class Checkpoint(NamedTuple):
    number: int
    hash: str

    @classmethod
    def of(cls, text: str) -> Self:
        number, its_hash = text.strip().split(":")
        return cls(int(number), its_hash)

    def __str__(self) -> str:
        return f"{self.number}:{self.hash}"


class Witness:
    def __init__(self, record: Record) -> None:
        self._record, url = record, record.engine.url
        server = hashlib.sha256(f"{url.host}:{url.port}/{url.database}".encode()).hexdigest()[:12]
        is_own = record.sqlite and url.database == str(home() / "record.sqlite")  # and moves with its home
        self.path = home() / ("audit.checkpoint" if is_own else f"audit-{server}.checkpoint")

    def last(self) -> Checkpoint | None:
        with suppress(OSError, ValueError):
            return Checkpoint.of(self.path.read_text())
        return None

    def advance(self) -> Checkpoint | None:
        """Move to the trail's end, and give it. None if the last checkpoint is no longer in the trail: that is kept."""
        last = self.last()
        with self._record.read() as db:
            if last and db.scalar(select(audit.c.hash).where(audit.c.number == last.number)) != last.hash:
                return None
            head = Checkpoint(*(db.execute(HEAD).first() or (0, "")))
        if head.number > (last.number if last else 0):
            draft = self.path.with_suffix(f".{secrets.token_hex(4)}")
            with suppress(OSError):  # a full disk, or a home that cannot be written
                try:
                    draft.write_text(f"{head}\n")
                    draft.replace(self.path)
                finally:
                    draft.unlink(missing_ok=True)
        return head
