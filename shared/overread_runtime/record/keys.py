"""API keys. Only a hash is stored; the keys are random enough to need no slow one."""

import hashlib
import secrets
from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, insert, select, update

from overread_runtime.record.database import AnyRow, NotFound
from overread_runtime.record.schema import keys, new_id

_VALID = select(keys.c.id, keys.c.role).where(keys.c.sha256 == bindparam("sha256"), ~keys.c.revoked)


def _hash(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def create_key(db: Connection, role: str, name: str = "") -> str:
    key = f"ovr_{secrets.token_hex(24)}"
    db.execute(insert(keys).values(id=new_id(), name=name, role=role, sha256=_hash(key)))
    return key


def replace_key(db: Connection, role: str, name: str) -> str:
    """A new key, in place of all that have this name."""
    db.execute(update(keys).where(keys.c.name == name).values(revoked=True))
    return create_key(db, role, name)


def find_key(db: Connection, key: str) -> AnyRow | None:
    return db.execute(_VALID, {"sha256": _hash(key)}).first()


def bearer_token(authorization: str) -> str:
    """The key in an Authorization header, or nothing."""
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def list_keys(db: Connection) -> Sequence[AnyRow]:
    return db.execute(select(keys).where(~keys.c.revoked).order_by(keys.c.id)).all()


def revoke_key(db: Connection, key_id: str) -> None:
    if not db.execute(update(keys).where(keys.c.id == key_id).values(revoked=True)).rowcount:
        raise NotFound(f"There is no key with the id {key_id!r}. `overread keys list` shows them.")
