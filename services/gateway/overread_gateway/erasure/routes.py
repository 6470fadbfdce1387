import asyncio
import time
from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response
from sqlalchemy import func, select
from starlette.concurrency import run_in_threadpool

from overread_client.custody import Erasing, Erasure, Expiring, Ledger, Preview, Retention
from overread_client.schemas import Page
from overread_gateway.access import Calling, authorize
from overread_gateway.audit.notes import note, recorded, written
from overread_gateway.context import Gateway
from overread_gateway.erasure import ledger, requests, retention
from overread_gateway.erasure.finishing import present
from overread_gateway.paging import Paged
from overread_gateway.paths import Id
from overread_gateway.prefer import Prefer, wait_s
from overread_runtime.record import site
from overread_runtime.record.database import NotFound
from overread_runtime.record.schema import cases, erasures
from overread_runtime.roles import Action

router = APIRouter(tags=["erasure"], dependencies=[authorize(Action.ERASE)])

_LOOK_S = 0.1
_SHOWN = select(erasures.c.id, erasures.c.cause, erasures.c.step, erasures.c.outcome)


@router.post("/erasures/preview")
def preview_erasure(body: Erasing, gateway: Gateway, request: Request) -> Preview:
    """Say what the same body would erase. Nothing is changed."""
    preview = requests.preview(gateway.record, body)
    note(request.scope, [each.id for each in (*preview.cases, *preview.similar)])
    return preview


@router.post("/erasures", status_code=202, responses={200: {"model": Erasure, "description": "It is done."}})
async def erase(
    body: Erasing, gateway: Gateway, caller: Calling, request: Request, response: Response, prefer: Prefer = ""
) -> Erasure:
    """Erase a patient or cases for good, and withdraw the models that hold them. It cannot be undone."""

    def start() -> str:
        erasure_id = requests.erase(gateway.record, body, lambda ids: caller.did("erase", "changed", ids, 202))
        written(request.scope)
        gateway.keeper.finish_now()
        gateway.shelf.forget_withdrawn()
        ledger.write_everywhere(gateway)
        return erasure_id

    erasure = await get_erasure(await run_in_threadpool(start), gateway, prefer)
    response.headers["Location"] = f"/v1/erasures/{erasure.id}"
    response.status_code = 200 if erasure.status == "done" else 202
    return erasure


@router.get("/erasures")
def list_erasures(gateway: Gateway, paging: Paged) -> Page[Erasure]:
    with gateway.record.read() as db:
        return paging.page(db, _SHOWN, lambda rows: [present(row) for row in rows])


@router.get("/erasures/ledger")
def get_ledger(gateway: Gateway) -> Ledger:
    """What `overread restore --erasures` takes. It holds opaque ids only."""
    with gateway.record.read() as db:
        return Ledger(installation=site.installation(db), written=datetime.now(UTC), erasures=ledger.entries_in(db))


@router.get("/erasures/{id}")
async def get_erasure(id: Id, gateway: Gateway, prefer: Prefer = "") -> Erasure:
    def find() -> Erasure:
        with gateway.record.read() as db:
            if row := db.execute(_SHOWN.where(erasures.c.id == id)).first():
                return present(row)
        raise NotFound(f"There is no erasure {id}.")

    deadline = time.monotonic() + (wait_s(prefer) or 0)
    while (erasure := await run_in_threadpool(find)).status != "done" and time.monotonic() < deadline:
        await asyncio.sleep(_LOOK_S)
    return erasure


@router.get("/retention")
def get_retention(gateway: Gateway) -> Retention:
    with gateway.record.read() as db:
        return retention.periods(db)


@router.post("/retention/preview")
def preview_retention(body: Retention, gateway: Gateway) -> Expiring:
    """Count the cases that these periods would erase at once."""
    with gateway.record.read() as db:
        return Expiring(cases=db.scalar(select(func.count()).select_from(cases).where(retention.expired(body))) or 0)


@router.put("/retention")
def set_retention(body: Retention, gateway: Gateway, request: Request) -> Retention:
    """Set both periods. What is older is erased at once, and from then on every hour."""
    with recorded(gateway.record, request) as db:
        site.set_fact(db, "retention", body.model_dump())
    gateway.keeper.expire_now()
    return body
