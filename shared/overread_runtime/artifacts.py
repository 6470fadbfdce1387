"""Artifacts: bytes in the store under a random name, and a row that owns and checks them."""

import hashlib
import io
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import BinaryIO

from sqlalchemy import Connection, bindparam, insert, select

from overread.cases import File
from overread_runtime.record.database import AnyRow
from overread_runtime.record.schema import artifacts, new_ids
from overread_runtime.stores import CHUNK_BYTES, Store

_CURRENT = (artifacts.c.revision == bindparam("revision")) | (artifacts.c.kind == "upload")
_OF_CASE = select(artifacts).where(artifacts.c.case_id == bindparam("case_id"), _CURRENT).order_by(artifacts.c.id)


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
    stored = Stored(kind, name, cache_key, secrets.token_hex(16), file.tell(), digest.hexdigest())
    file.seek(0)
    store.put(stored.location, file, stored.size)
    return stored


def discard(store: Store, unowned: Iterable[Stored]) -> None:
    for stored in unowned:
        store.delete(stored.location)


def attach(db: Connection, stored: Sequence[Stored], **owner: str | int) -> None:
    """Give artifacts to a `case_id` and its `revision`, or to a `model_id`."""
    if stored:
        ids = new_ids(len(stored))
        db.execute(insert(artifacts), [{"id": i, **asdict(s), **owner} for i, s in zip(ids, stored, strict=True)])


def of_case(db: Connection, case_id: str, revision: int = 0) -> Sequence[AnyRow]:
    """Its uploads, and all that belongs to one revision of its annotations."""
    return db.execute(_OF_CASE, {"case_id": case_id, "revision": revision}).all()


def files_of(store: Store, owned: Sequence[AnyRow], revision: int, companions: tuple[str, ...]) -> list[File]:
    """What a measurer is given. A revision's annotations stand in for the companions that were uploaded."""
    given = (a for a in owned if a.kind == "upload" and not (revision and a.name.endswith(companions)))
    return [File(a.name, fetch(store, a)) for a in (*given, *(a for a in owned if a.kind == "annotation"))]


def fetch(store: Store, artifact: AnyRow) -> bytes:
    content = b"".join(store.stream(artifact.location))
    if hashlib.sha256(content).hexdigest() != artifact.sha256:
        raise OSError(f"Artifact {artifact.id} does not match its checksum.")
    return content
