"""API keys, as `overread keys` manages them."""

from fastapi import APIRouter, Request

from overread_client import administration as a
from overread_client.schemas import Page
from overread_gateway.access import authorize
from overread_gateway.audit.notes import note, recorded
from overread_gateway.context import Gateway
from overread_gateway.paging import Paged
from overread_gateway.paths import Id
from overread_runtime.record import keys
from overread_runtime.roles import Action

router = APIRouter(tags=["admin"], dependencies=[authorize(Action.ADMINISTER)])


@router.get("/keys")
def list_keys(gateway: Gateway, paging: Paged) -> Page[a.Key]:
    with gateway.record.read() as db:
        return paging.page(db, keys.API_KEYS, lambda rows: list(map(keys.present_key, rows)))


@router.post("/keys", status_code=201)
def create_key(body: a.NewKey, gateway: Gateway, request: Request) -> a.Key:
    """The key itself is in this answer only."""
    with recorded(gateway.record, request, 201) as db:
        made = keys.issue_key(db, body)
        note(request.scope, [made.id])
    return made


@router.delete("/keys/{id}", status_code=204)
def revoke_key(id: Id, gateway: Gateway, request: Request) -> None:
    with recorded(gateway.record, request, 204) as db:
        keys.revoke_key(db, id)
