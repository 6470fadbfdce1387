"""An admin's view of people. Nobody is deleted, since reviews name them."""

import time

from fastapi import APIRouter, Request
from sqlalchemy import Connection, select, update

from overread_client import administration as a
from overread_client.schemas import Page
from overread_gateway.access import authorize
from overread_gateway.accounts.signing_in import add_person, sign_out_everywhere
from overread_gateway.audit.notes import note, recorded
from overread_gateway.context import Gateway
from overread_gateway.paging import Paged
from overread_gateway.paths import Id
from overread_runtime.record.database import AnyRow, Conflict, NotFound
from overread_runtime.record.keys import check_reach
from overread_runtime.record.people import ACTIVE_ADMINS, INVITATION_S, invite, withdraw_invitations
from overread_runtime.record.schema import created, people
from overread_runtime.roles import Action

router = APIRouter(tags=["admin"], dependencies=[authorize(Action.ADMINISTER)])


@router.get("/people")
def list_people(gateway: Gateway, paging: Paged) -> Page[a.Person]:
    with gateway.record.read() as db:
        return paging.page(db, select(people), lambda rows: list(map(_present, rows)))


@router.post("/people", status_code=201)
def invite_person(body: a.NewPerson, gateway: Gateway, request: Request) -> a.Invitation:
    """Make an account with no password, and the link at which its person chooses one."""
    with recorded(gateway.record, request, 201) as db:
        note(request.scope, [person_id := add_person(db, **body.model_dump())])
        return _invited(db, person_id)


@router.post("/people/{id}/invitation", status_code=201)
def invite_again(id: Id, gateway: Gateway, request: Request) -> a.Invitation:
    """A new link, as for a forgotten password. The old password works until the link is used."""
    with recorded(gateway.record, request, 201) as db:
        return _invited(db, id)


@router.patch("/people/{id}")
def change_person(id: Id, body: a.PersonChange, gateway: Gateway, request: Request) -> a.Person:
    """A new role or reach, or being disabled, ends the person's sign-ins at once."""
    changes = body.model_dump(exclude_none=True) | body.model_dump(include={"cohorts", "models"}, exclude_unset=True)
    with recorded(gateway.record, request) as db:
        admins, before = db.scalars(ACTIVE_ADMINS.with_for_update()).all(), _find(db, id)
        after = before.model_copy(update=changes)
        check_reach(after.role, after.cohorts, after.models)
        is_regranted = (after.role, after.cohorts, after.models) != (before.role, before.cohorts, before.models)
        if is_regranted and before.single_sign_on:
            raise Conflict("The identity provider sets this person's role and reach. Change their groups there.")
        if body.disabled or is_regranted:
            if list(admins) == [id]:
                raise Conflict("This is the only admin. Make another person an admin first.")
            sign_out_everywhere(db, id)
        if body.disabled:
            withdraw_invitations(db, id)
        if changes:
            db.execute(update(people).where(people.c.id == id).values(changes))
        return _find(db, id)


def _invited(db: Connection, person_id: str) -> a.Invitation:
    if (person := _find(db, person_id)).disabled:
        raise Conflict("The account is disabled. Enable it first.")
    return a.Invitation(person=person, path=invite(db, person_id), expires=time.time() + INVITATION_S)


def _find(db: Connection, person_id: str) -> a.Person:
    if row := db.execute(select(people).where(people.c.id == person_id)).first():
        return _present(row)
    raise NotFound(f"There is no person {person_id}.")


def _present(row: AnyRow) -> a.Person:
    return a.Person(
        **row._asdict(), has_password=bool(row.password), single_sign_on=bool(row.subject), created=created(row.id)
    )
