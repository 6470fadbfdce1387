"""API keys and sign-ins. Only a hash is stored; the keys are random enough to need no slow one."""

import hashlib
import secrets
import time
from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, insert, select, update

from overread_runtime.record.database import AnyRow, NotFound
from overread_runtime.record.schema import keys, new_id

API_KEYS = select(keys).where(~keys.c.revoked, keys.c.person_id.is_(None))
_VALID = select(keys.c.id, keys.c.role, keys.c.name, keys.c.person_id).where(
    keys.c.sha256 == bindparam("sha256"),
    ~keys.c.revoked,
    keys.c.expires.is_(None) | (keys.c.expires > bindparam("now")),
)


def digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def create_key(
    db: Connection, role: str, name: str = "", person_id: str | None = None, expires: float | None = None
) -> str:
    key = f"ovr_{secrets.token_hex(24)}"
    db.execute(
        insert(keys).values(id=new_id(), name=name, role=role, sha256=digest(key), person_id=person_id, expires=expires)
    )
    return key


def replace_key(db: Connection, role: str, name: str) -> str:
    """A new key, in place of all that have this name."""
    db.execute(update(keys).where(keys.c.name == name, keys.c.person_id.is_(None)).values(revoked=True))
    return create_key(db, role, name)


def find_key(db: Connection, key: str) -> AnyRow | None:
    return db.execute(_VALID, {"sha256": digest(key), "now": time.time()}).first()


def bearer_token(authorization: str) -> str:
    """The key in an Authorization header, or nothing."""
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def list_keys(db: Connection) -> Sequence[AnyRow]:
    return db.execute(API_KEYS.order_by(keys.c.id)).all()


def revoke_key(db: Connection, key_id: str) -> None:
    if not db.execute(update(keys).where(keys.c.id == key_id).values(revoked=True)).rowcount:
        raise NotFound(f"There is no key with the id {key_id!r}. `overread keys list` shows them.")
