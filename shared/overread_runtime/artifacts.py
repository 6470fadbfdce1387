"""Artifacts: bytes in the store under a random name, and a row that owns and checks them."""

import hashlib
import io
import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from sqlalchemy import Connection, bindparam, insert, select

from overread.cases import File
from overread.errors import OverreadError
from overread_runtime.outages import Outage
from overread_runtime.record.database import AnyRow
from overread_runtime.record.schema import artifacts, new_ids
from overread_runtime.stores import CHUNK_BYTES, Store

UNOWNED_S = 15 * 60  # a file that has no owner after so long may be deleted

_CURRENT = (artifacts.c.revision == bindparam("revision")) | (artifacts.c.kind == "upload")
_OF_CASE = select(artifacts).where(artifacts.c.case_id == bindparam("case_id"), _CURRENT).order_by(artifacts.c.id)
_INSERT = insert(artifacts)
_CHECKED_IN_MEMORY = 16 * 2**20

Content = tuple[str, str, bytes | BinaryIO, str | None]  # the kind, the name, the bytes and the cache key


class Damaged(OverreadError):
    """An artifact's bytes are gone, or are not those that were stored."""

    code = "damaged-artifact"
    status = 500

    def __init__(self, artifact: AnyRow) -> None:
        super().__init__(f"The stored {artifact.kind} {artifact.id} is damaged or missing. Restore it from a backup.")
        self.artifact = artifact


@dataclass(frozen=True)
class Stored:
    """Durable bytes that have no owner yet."""

    kind: str
    name: str
    cache_key: str | None
    location: str
    size: int
    sha256: str


def put(store: Store, kind: str, name: str, content: bytes | BinaryIO, cache_key: str | None = None) -> Stored:
    file = io.BytesIO(content) if isinstance(content, bytes) else content
    digest = hashlib.sha256()
    while chunk := file.read(CHUNK_BYTES):
        digest.update(chunk)
    location = f"{int(time.time()) % 256:02x}{secrets.token_hex(15)}"  # a second's files share a folder, and its flush
    stored = Stored(kind, name, cache_key, location, file.tell(), digest.hexdigest())
    file.seek(0)
    store.put(stored.location, file, stored.size)
    return stored


def put_all(store: Store, contents: Iterable[Content]) -> list[Stored]:
    """All or none, so that trying again on a full disk does not fill it further."""
    stored: list[Stored] = []
    try:
        with store.batch():
            stored.extend(put(store, *content) for content in contents)
    except Exception:
        discard(store, stored)
        raise
    return stored


def discard(store: Store, unowned: Iterable[Stored | AnyRow]) -> None:
    """As far as the store answers."""
    with suppress(Outage):
        for stored in unowned:
            store.delete(stored.location)


def attach(db: Connection, stored: Sequence[Stored], **owner: str | int) -> None:
    """Give artifacts to a `case_id` and its `revision`, or to a `model_id`."""
    if stored:
        ids = new_ids(len(stored))
        db.execute(_INSERT, [{"id": i, **vars(s), **owner} for i, s in zip(ids, stored, strict=True)])


def of_case(db: Connection, case_id: str, revision: int = 0) -> Sequence[AnyRow]:
    """Its uploads, and all that belongs to one revision of its annotations."""
    return db.execute(_OF_CASE, {"case_id": case_id, "revision": revision}).all()


def files_of(store: Store, owned: Sequence[AnyRow], revision: int, companions: tuple[str, ...]) -> list[File]:
    """What a measurer is given. A revision's annotations stand in for the companions that were uploaded."""
    given = (a for a in owned if a.kind == "upload" and not (revision and a.name.endswith(companions)))
    return [File(a.name, fetch(store, a)) for a in (*given, *(a for a in owned if a.kind == "annotation"))]


def fetch(store: Store, artifact: AnyRow) -> bytes:
    return b"".join(_checked(store, artifact))


def stream(store: Store, artifact: AnyRow) -> Iterator[bytes]:
    """For a download. Damage is raised by this call, before a byte has left: a large file is read twice."""
    if artifact.size <= _CHECKED_IN_MEMORY:
        return iter([fetch(store, artifact)])
    for _ in _checked(store, artifact):
        pass
    return _checked(store, artifact)


def _checked(store: Store, artifact: AnyRow) -> Iterator[bytes]:
    """The last chunk comes only if the whole is right."""
    digest, size, held = hashlib.sha256(), 0, b""
    try:
        for chunk in store.stream(artifact.location):
            if (size := size + len(chunk)) > artifact.size:
                raise Damaged(artifact)
            digest.update(chunk)
            if held:
                yield held
            held = chunk
    except OSError as error:
        raise Damaged(artifact) from error
    if digest.hexdigest() != artifact.sha256:
        raise Damaged(artifact)
    yield held
