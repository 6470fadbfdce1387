"""The `Idempotency-Key` header: a request that is sent again gets the readings that it made before.

Each reading carries the key and its own place in the request, under a unique index. So the key lasts as long as the
reading, is erased with it, and lets a long table go on from where it broke off.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import Header, Request
from sqlalchemy import Connection, bindparam
from starlette.datastructures import UploadFile

from overread.errors import WrongCall
from overread_gateway.bodies import name_of
from overread_gateway.readings.queries import READINGS, Json, present_readings
from overread_runtime.record import Record
from overread_runtime.record.database import Conflict
from overread_runtime.record.schema import readings

MAX_KEY_LENGTH = 255
HEADER = "Idempotency-Key"

IdempotencyKey = Annotated[
    str, Header(max_length=MAX_KEY_LENGTH, description="Sent again with the same request, it does nothing twice.")
]

_HASH_BYTES, _PLACE_BYTES = 16, 4
_MARKED = READINGS.where(readings.c.request_key >= bindparam("first"), readings.c.request_key < bindparam("end"))


class Overtaken(Conflict):
    """The same request, sent again, stored its readings first."""


@dataclass(frozen=True)
class Once:
    """A request that may be repeated. Its readings are counted from `start`."""

    key: bytes
    digest: bytes
    start: int = 0

    @classmethod
    def of(cls, whose: str, key: str, *contents: bytes) -> "Once":
        return cls(_hashed(whose.encode(), key.encode()), _hashed(*contents))

    def after(self, count: int) -> "Once":
        return replace(self, start=self.start + count)

    def earlier(self, db: Connection, count: int) -> dict[int, Json]:
        """By their place, those of the next `count` readings that exist."""
        rows = db.execute(_MARKED, {"first": self._at(0), "end": self._at(count)}).all()
        if any(row.request_digest != self.digest for row in rows):
            raise WrongCall(f"This {HEADER} was used for another request. Give each request a key of its own.")
        places = (int.from_bytes(row.request_key[_HASH_BYTES:]) - self.start for row in rows)
        return dict(sorted(zip(places, present_readings(rows), strict=True)))

    def _at(self, place: int) -> bytes:
        return self.key + (self.start + place).to_bytes(_PLACE_BYTES)


def mark(once: Once | None, place: int) -> dict[str, bytes | None]:
    """The columns that tie a reading to its request."""
    return {"request_key": once._at(place) if once else None, "request_digest": once.digest if once else None}


def asked_once(request: Request, body: bytes, uploads: Sequence[UploadFile] = ()) -> Once | None:
    """Keys of one name share their requests, so that a retry outlasts a change of key. This reads the files."""
    if not (key := request.headers.get(HEADER, "").strip('" ')):
        return None
    if len(key) > MAX_KEY_LENGTH:
        raise WrongCall(f"An {HEADER} has at most {MAX_KEY_LENGTH} characters.")
    contents = [request.scope["path"].encode(errors="replace"), request.scope["query_string"], body]
    for upload in uploads:
        contents += name_of(upload).encode(errors="replace"), hashlib.file_digest(upload.file, "sha256").digest()  # type: ignore[call-overload]
        upload.file.seek(0)
    caller = request.scope["caller"]
    return Once.of(caller.person_id or caller.name or caller.id, key, *contents)


def unless_repeated(record: Record, once: Once | None, count: int, accept: Callable[[], list[str]]) -> list[str]:
    """The ids of the readings that the request made before, or else of those that `accept` makes."""
    if once is None:
        return accept()

    def earlier() -> list[str]:
        with record.read() as db:
            return [reading["id"] for reading in once.earlier(db, count).values()]

    try:
        return earlier() or accept()
    except Overtaken:
        if ids := earlier():
            return ids
        raise


def _hashed(*parts: bytes) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8))
        digest.update(part)
    return digest.digest()[:_HASH_BYTES]
