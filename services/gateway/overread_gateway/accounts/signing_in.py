"""A sign-in is a key that belongs to a person and expires."""

import time
from typing import Any

from fastapi import HTTPException
from sqlalchemy import Connection, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from overread.errors import WrongCall
from overread_client.administration import Invited, Welcome
from overread_gateway.accounts import passwords
from overread_runtime.record import Record
from overread_runtime.record.database import AnyRow, Conflict
from overread_runtime.record.keys import check_reach, create_key
from overread_runtime.record.people import find_invitation, withdraw_invitations
from overread_runtime.record.schema import created, keys, new_id, people
from overread_runtime.settings import Settings

_FREE_TRIES = 5
_FIRST_LOCK_S, _LONGEST_LOCK_S = 30, 900


def sign_in(record: Record, settings: Settings, username: str, password: str) -> str:
    person = _proven(record, username, password)
    with record.write() as db:
        return _begin(db, settings, person.id, person.password)


def _proven(record: Record, username: str, password: str) -> AnyRow:
    """The try is counted before it is judged, so that tries made side by side count too."""
    with record.write() as db:
        person = db.execute(select(people).where(people.c.username == username.casefold()).with_for_update()).first()
        is_open = person is not None and not person.disabled and person.locked_until <= time.time()
        if person and is_open:
            over = person.failures + 1 - _FREE_TRIES
            until = time.time() + min(_FIRST_LOCK_S * 2 ** min(over, 10), _LONGEST_LOCK_S) if over >= 0 else 0
            counted = {"failures": person.failures + 1, "locked_until": until}
            db.execute(update(people).where(people.c.id == person.id).values(counted))
    if not passwords.matches(password, person.password if person and is_open else None) or person is None:
        detail = f"The username or the password is wrong. After {_FREE_TRIES} wrong tries an account rests a while."
        raise HTTPException(401, detail)
    return person


def _begin(db: Connection, settings: Settings, person_id: str, password: str) -> str:
    """Unless the account has changed while its password was being checked."""
    unchanged = update(people).where(people.c.id == person_id, people.c.password == password, ~people.c.disabled)
    person = db.execute(unchanged.values(failures=0, locked_until=0).returning(people)).first()
    if person is None:
        raise HTTPException(401, "The account has been changed or disabled.")
    return new_sign_in(db, settings, person)


def new_sign_in(db: Connection, settings: Settings, person: AnyRow) -> str:
    db.execute(delete(keys).where(keys.c.person_id == person.id, keys.c.expires < time.time()))
    terms = {"cohorts": person.cohorts, "models": person.models, "expires": time.time() + settings.sign_in_idle_s}
    return create_key(db, person.role, person.name, person_id=person.id, **terms)


def renew(db: Connection, settings: Settings, key_id: str) -> None:
    until = min(time.time() + settings.sign_in_idle_s, created(key_id) + settings.sign_in_longest_s)
    db.execute(update(keys).where(keys.c.id == key_id, keys.c.person_id.is_not(None)).values(expires=until))


def sign_out_everywhere(db: Connection, person_id: str) -> None:
    db.execute(update(keys).where(keys.c.person_id == person_id).values(revoked=True))


def invited(record: Record, token: str) -> Invited:
    with record.read() as db:
        person = db.execute(select(people).where(people.c.id == find_invitation(db, token).person_id)).first()
    return Invited(username=person.username, name=person.name) if person else Invited()


def welcome(record: Record, settings: Settings, given: Welcome) -> str:
    """Use a one-time link up, and sign its person in."""
    if not (username := invited(record, given.token).username or given.username):
        raise WrongCall("Choose a username.")
    password = passwords.hashed(given.password, username)
    with record.write() as db:
        person_id = find_invitation(db, given.token).person_id
        withdraw_invitations(db, person_id)
        person_id = person_id or add_person(db, username, given.name or username, "admin")
        return _with_password(db, settings, person_id, password)


def change_password(record: Record, settings: Settings, username: str, old: str, new: str) -> str:
    password = passwords.hashed(new, username)
    try:
        person = _proven(record, username, old)
    except HTTPException as refusal:
        raise WrongCall("The present password is wrong.") from refusal
    with record.write() as db:
        return _with_password(db, settings, person.id, password)


def _with_password(db: Connection, settings: Settings, person_id: str, password: str) -> str:
    db.execute(update(people).where(people.c.id == person_id).values(password=password))
    sign_out_everywhere(db, person_id)
    return _begin(db, settings, person_id, password)


def add_person(db: Connection, username: str, name: str, role: str, **more: Any) -> str:
    """Keywords are `cohorts`, `models` and `subject`."""
    check_reach(role, more.get("cohorts"), more.get("models"))
    named = {"username": username.casefold(), "name": name}
    try:
        db.execute(insert(people).values(id=(new := new_id()), role=role, **named, **more))
    except IntegrityError:
        raise Conflict(f"The username {username!r} is taken.") from None
    return new
