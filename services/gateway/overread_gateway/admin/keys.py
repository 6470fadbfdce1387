"""API keys, as `overread keys` manages them."""

from fastapi import APIRouter

from overread_client import administration as a
from overread_client.schemas import Page
from overread_gateway.context import Gateway
from overread_gateway.door import authorize
from overread_gateway.paging import Paged
from overread_gateway.paths import Id
from overread_runtime.record import keys, schema
from overread_runtime.record.database import AnyRow
from overread_runtime.roles import Action

router = APIRouter(tags=["admin"], dependencies=[authorize(Action.ADMINISTER)])


@router.get("/keys")
def list_keys(gateway: Gateway, paging: Paged) -> Page[a.Key]:
    with gateway.record.read() as db:
        return paging.page(db, keys.API_KEYS, lambda rows: list(map(_present, rows)))


@router.post("/keys", status_code=201)
def create_key(body: a.NewKey, gateway: Gateway) -> a.Key:
    """The key itself is in this answer only."""
    with gateway.record.write() as db:
        key = keys.create_key(db, body.role, body.name)
        return _present(db.execute(keys.API_KEYS.where(schema.keys.c.sha256 == keys.digest(key))).one(), key)


@router.delete("/keys/{id}", status_code=204)
def revoke_key(id: Id, gateway: Gateway) -> None:
    with gateway.record.write() as db:
        keys.revoke_key(db, id)


def _present(row: AnyRow, key: str | None = None) -> a.Key:
    return a.Key(**row._asdict(), created=schema.created(row.id), key=key)
