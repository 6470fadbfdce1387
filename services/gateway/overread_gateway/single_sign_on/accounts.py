"""From a provider's claims to a person. Their account is made at the first sign-in, and follows each later one."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, select, update

from overread_client.administration import Grant
from overread_gateway.accounts.signing_in import add_person, new_sign_in, sign_out_everywhere
from overread_gateway.single_sign_on.attempts import Refused
from overread_runtime.record import Record
from overread_runtime.record.keys import digest
from overread_runtime.record.schema import people
from overread_runtime.roles import ROLES
from overread_runtime.settings import Settings


def granted(claims: Mapping[str, Any], claim: str, grants: Mapping[str, Grant]) -> Grant | None:
    """The highest role that the claim's values give, over all that the grants of that very role reach."""
    held = claims.get(claim, claims)
    for name in () if claim in claims else claim.split("."):
        held = held.get(name) if isinstance(held, Mapping) else None
    values = held if isinstance(held, list | dict) else [held]
    theirs = [grants[value] for value in values if isinstance(value, str) and value in grants]
    role = min((grant.role for grant in theirs), key=list(ROLES).index, default=None)
    if role is None:
        return None
    best = [grant for grant in theirs if grant.role == role]
    if any(grant.cohorts is None and grant.models is None for grant in best):
        return Grant(role=role)
    cohorts, models = ({n for grant in best for n in getattr(grant, kind) or ()} for kind in ("cohorts", "models"))
    return Grant(role=role, cohorts=sorted(cohorts), models=sorted(models))


def sign_in(record: Record, settings: Settings, claims: Mapping[str, Any], about: list[str]) -> str:
    """The new sign-in's key. `about` gets the person's id, also if they are refused."""
    grant = granted(claims, settings.oidc_claim, settings.oidc_roles)
    subject = digest(f"{claims['iss']} {claims['sub']}")  # a username or an address can pass to somebody else
    theirs = select(people).where(people.c.subject == subject)
    username = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])[:100].casefold()
    name = str(claims.get("name") or username)[:200]
    with record.write() as db:
        if person := db.execute(theirs.with_for_update()).first():
            about.append(person.id)
            if grant is None or grant != Grant(role=person.role, cohorts=person.cohorts, models=person.models):
                sign_out_everywhere(db, person.id)
        if grant and person is None:
            add_person(db, _free(db, username, subject), name, **grant.model_dump(), subject=subject)
        elif grant and person:
            db.execute(update(people).where(people.c.id == person.id).values(name=name, **grant.model_dump()))
        if grant and not (person and person.disabled):
            return new_sign_in(db, settings, db.execute(theirs).one())
    if grant:
        raise Refused("disabled", "The account is disabled.")
    raise Refused("role", f"No value of the claim `{settings.oidc_claim}` is in OVERREAD_OIDC_ROLES.")


def _free(db: Connection, username: str, subject: str) -> str:
    """An account with the same username is another person's."""
    is_taken = db.scalar(select(people.c.id).where(people.c.username == username))
    return f"{username}+{subject[:8]}" if is_taken else username
