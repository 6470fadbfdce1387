"""Personal accounts, and the one-time links through which people choose their passwords."""

import secrets
import time

from sqlalchemy import Connection, delete, insert, select

from overread_runtime.record.database import AnyRow, Conflict, NotFound
from overread_runtime.record.keys import digest
from overread_runtime.record.schema import invitations, people

INVITATION_S = 72 * 3600
ACTIVE_ADMINS = select(people.c.id).where(people.c.role == "admin", ~people.c.disabled, people.c.password.is_not(None))


def find_person(db: Connection, username: str) -> AnyRow:
    if person := db.execute(select(people).where(people.c.username == username.casefold())).first():
        return person
    raise NotFound(f"Nobody has the username {username!r}.")


def invite(db: Connection, person_id: str | None) -> str:
    """A link's path, in place of that person's earlier ones. With no person, the link makes the first admin.

    The token is in the fragment, which a browser sends to no server and so to no log.
    """
    if db.scalar(select(people.c.subject).where(people.c.id == person_id)):
        raise Conflict("This person signs in at the identity provider, and has no password here.")
    token = secrets.token_urlsafe(24)
    withdraw_invitations(db, person_id)
    db.execute(
        insert(invitations).values(sha256=digest(token), person_id=person_id, expires=time.time() + INVITATION_S)
    )
    return f"/#/welcome?token={token}"


def withdraw_invitations(db: Connection, person_id: str | None) -> None:
    db.execute(delete(invitations).where(invitations.c.person_id == person_id))


def invite_first_admin(db: Connection) -> str | None:
    """Nothing once there is one."""
    return None if db.execute(ACTIVE_ADMINS).first() else invite(db, None)


def find_invitation(db: Connection, token: str) -> AnyRow:
    valid = (invitations.c.sha256 == digest(token), invitations.c.expires > time.time())
    found = db.execute(select(invitations).where(*valid).with_for_update()).first()
    if found is None or (found.person_id is None and db.execute(ACTIVE_ADMINS).first()):
        raise NotFound("This link has been used, or has expired. Ask an admin for a new one.")
    return found
