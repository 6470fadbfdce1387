"""The health records that may call the CDS Hooks services with tokens of their own."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Path, Request
from pydantic import ValidationError
from sqlalchemy import delete, insert, select
from sqlalchemy.exc import IntegrityError

from overread.errors import WrongCall
from overread_client.health_record import Caller, NewCaller
from overread_client.schemas import Page
from overread_gateway.access import authorize
from overread_gateway.audit.notes import note
from overread_gateway.context import Gateway
from overread_gateway.deliveries.destinations import check_models
from overread_gateway.paging import Paged
from overread_runtime.record.database import AnyRow, Conflict, NotFound
from overread_runtime.record.schema import cds_callers, created, new_id
from overread_runtime.roles import Action

router = APIRouter(tags=["cds hooks"], dependencies=[authorize(Action.ADMINISTER)])


@router.get("/cds-callers")
def list_callers(gateway: Gateway, paging: Paged) -> Page[Caller]:
    with gateway.record.read() as db:
        return paging.page(db, select(cds_callers), _present)


@router.post("/cds-callers", status_code=201)
def add_caller(body: NewCaller, gateway: Gateway, request: Request) -> Caller:
    base_url = (body.base_url or gateway.settings.public_url or str(request.base_url)).rstrip("/")
    body.base_url = base_url.removesuffix("/cds-services")
    _check(body)
    row = {"id": new_id(), "name": body.name, "issuer": body.issuer, "settings": body.model_dump()}
    try:
        with gateway.record.write() as db:
            check_models(db, body.models)
            [added] = _present(db.execute(insert(cds_callers).values(row).returning(cds_callers)).all())
    except IntegrityError:
        raise Conflict("There is a caller with this name or this issuer already.") from None
    note(request.scope, [added.id])
    return added


@router.delete("/cds-callers/{caller}", status_code=204)
def remove_caller(caller: Annotated[str, Path(examples=["ehr"])], gateway: Gateway, request: Request) -> None:
    """Its tokens fail at once."""
    with gateway.record.write() as db:
        removed = db.scalars(delete(cds_callers).where(cds_callers.c.name == caller).returning(cds_callers.c.id)).all()
    if not removed:
        raise NotFound(f"There is no caller {caller!r}. `overread fhir callers list` shows them.")
    note(request.scope, removed)


def _check(new: NewCaller) -> None:
    from overread_gateway.cds.tokens import public_keys  # these two are slow to import
    from overread_gateway.deliveries.calling import Options, check_address

    if (new.jwks is None) == (new.jwks_url is None):
        raise WrongCall("Give the caller's public keys as `jwks`, or else their address as `jwks_url`.")
    if new.jwks is not None:
        public_keys(new.jwks)
    for address in filter(None, (new.jwks_url, new.base_url)):
        check_address(address)
    try:
        Options(ca=new.ca)
    except ValidationError as error:
        raise WrongCall(f"ca: {error.errors()[0]['msg']}.") from None


def _present(rows: Sequence[AnyRow]) -> list[Caller]:
    return [Caller(id=row.id, created=created(row.id), **row.settings) for row in rows]
