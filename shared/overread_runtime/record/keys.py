"""API keys and sign-ins. Only a hash is stored; the keys are random enough to need no slow one."""

import hashlib
import secrets
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json
from sqlalchemy import Connection, bindparam, insert, select, text, update

from overread.errors import OverreadError, WrongCall
from overread_client.administration import Key, NewKey
from overread_client.audit import Outcome
from overread_runtime.record.audit import Entry
from overread_runtime.record.database import AnyRow, NotFound
from overread_runtime.record.schema import created, keys, new_id
from overread_runtime.roles import ROLES, Action

API_KEYS = select(keys).where(~keys.c.revoked, keys.c.person_id.is_(None))
CALLERS = (
    "SELECT sha256, id, role, name, person_id, CAST(cohorts AS TEXT), CAST(models AS TEXT), rate, expires, revoked "
    "FROM keys WHERE sha256"
)
_CALLERS = text(f"{CALLERS} IN :digests").bindparams(bindparam("digests", expanding=True))
_CENTURY_S = 100 * 366 * 86_400


class Forbidden(OverreadError):
    code = "forbidden"
    status = 403


class Caller(NamedTuple):
    """Who holds a key, and its reach: all cohorts and models where both are None, and else only those named."""

    id: str
    role: str
    name: str
    person_id: str | None
    cohorts: frozenset[str] | None
    models: frozenset[str] | None
    rate: int | None
    is_valid: bool

    @property
    def is_limited(self) -> bool:
        return self.models is not None

    def reaches_cohort(self, name: str | None) -> bool:
        return self.cohorts is None or name in self.cohorts

    def reaches_model(self, name: str) -> bool:
        """`name@2` is reached with `name`."""
        return self.models is None or name.partition("@")[0] in self.models

    def need(self, action: Action) -> None:
        if action not in ROLES[self.role]:
            raise Forbidden(f"The role {self.role} may not {action}.")

    def need_cohort(self, name: str | None) -> None:
        if not self.reaches_cohort(name):
            raise self.beyond(f"the cohort {name!r}")

    def need_model(self, name: str) -> None:
        if not self.reaches_model(name):
            raise self.beyond(f"the model {name!r}")

    def beyond(self, what: str) -> Forbidden:
        holder = "account" if self.person_id else "key"
        return Forbidden(f"This {holder} is limited to some cohorts and models, and does not reach {what}.")

    def did(
        self, action: str, outcome: Outcome, about: Sequence[str] = (), status: int | None = None, calls: int = 1
    ) -> Entry:
        """For the audit trail."""
        return Entry(action, outcome, about, self.id, self.person_id, status, calls)


def as_caller(row: Sequence[Any]) -> Caller:
    """From a row of CALLERS."""
    _, key_id, role, name, person_id, cohorts, models, rate, expires, revoked = row
    if cohorts is not None or models is not None:
        cohorts, models = (frozenset(from_json(names or "[]")) for names in (cohorts, models))
    is_valid = not revoked and (expires is None or expires > time.time())
    return Caller(key_id, role, name, person_id, cohorts, models, rate, is_valid)


def digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def check_reach(role: str, cohorts: Sequence[str] | None, models: Sequence[str] | None) -> None:
    if Action.ADMINISTER in ROLES[role] and (cohorts, models) != (None, None):
        raise WrongCall("An admin makes keys, so cannot be limited to cohorts and models. Take the role trainer.")


def create_key(db: Connection, role: str, name: str = "", **terms: Any) -> str:
    """Keywords are `person_id`, `expires`, `cohorts`, `models` and `rate`."""
    check_reach(role, terms.get("cohorts"), terms.get("models"))
    key = f"ovr_{secrets.token_hex(24)}"
    db.execute(insert(keys).values(id=new_id(), name=name, role=role, sha256=digest(key), **terms))
    return key


def issue_key(db: Connection, asked: NewKey) -> Key:
    """An API key, as an admin asks for one."""
    expires = asked.expires.timestamp() if asked.expires else None
    if expires is not None and not time.time() < expires < time.time() + _CENTURY_S:
        raise WrongCall("A key must expire in the future, and within a hundred years.")
    key = create_key(db, **asked.model_dump(exclude={"expires"}), expires=expires)
    return present_key(key_row(db, key), key)


def present_key(row: AnyRow, key: str | None = None) -> Key:
    return Key(**row._asdict(), created=created(row.id), key=key)


def replace_key(db: Connection, role: str, name: str) -> str:
    """A new key, in place of all that have this name."""
    db.execute(update(keys).where(keys.c.name == name, keys.c.person_id.is_(None)).values(revoked=True))
    return create_key(db, role, name)


def find_callers(db: Connection, wanted: Iterable[str]) -> dict[str, Caller]:
    """By key. Those that have expired or been revoked come too, so that their refusals can name them."""
    by_digest = {digest(key): key for key in wanted}
    return {by_digest[row[0]]: as_caller(row) for row in db.execute(_CALLERS, {"digests": list(by_digest)})}


def key_row(db: Connection, key: str) -> AnyRow:
    return db.execute(select(keys).where(keys.c.sha256 == digest(key))).one()


def bearer_token(authorization: str) -> str:
    """The key in an Authorization header, or nothing."""
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def list_keys(db: Connection) -> Sequence[AnyRow]:
    return db.execute(API_KEYS.order_by(keys.c.id)).all()


def revoke_key(db: Connection, key_id: str) -> None:
    if not db.execute(update(keys).where(keys.c.id == key_id).values(revoked=True)).rowcount:
        raise NotFound(f"There is no key with the id {key_id!r}. `overread keys list` shows them.")
