from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response
from sqlalchemy import Connection, Select, or_, select, update
from starlette.concurrency import run_in_threadpool

from overread_client import dicom as d
from overread_client.schemas import Page
from overread_gateway.access import Calling, among, authorize, reached_readings
from overread_gateway.audit.notes import note
from overread_gateway.context import Context, Gateway
from overread_gateway.dicom.queries import SERIES, present_series, readings_of
from overread_gateway.paging import Paged
from overread_gateway.paths import Id
from overread_runtime.record.database import AnyRow, Conflict, NotFound
from overread_runtime.record.keys import Caller
from overread_runtime.record.schema import cases, readings, series, series_readings
from overread_runtime.roles import Action

router = APIRouter(tags=["dicom"])
VIEW, REVIEW = ([authorize(action, minds_reach=True)] for action in (Action.VIEW_READINGS, Action.REVIEW))

_BINARY = {"schema": {"type": "string", "format": "binary"}}
_SENT_AS = ("multipart/related", "application/dicom", "application/octet-stream")
_LISTED: dict[str, Any] = {"content": {"application/dicom+json": {}, "application/dicom+xml": {}}}
_STOW: dict[str, Any] = {
    "dependencies": [authorize(action, minds_reach=True) for action in (Action.REQUEST_READINGS, Action.ADD_CASES)],
    "response_class": Response,
    "responses": {
        200: {"description": "All instances are stored.", **_LISTED},
        202: {"description": "Some are stored.", **_LISTED},
        409: {"description": "None is stored.", **_LISTED},
    },
    "openapi_extra": {"requestBody": {"required": True, "content": dict.fromkeys(_SENT_AS, _BINARY)}},
}
Filter = Annotated[str | None, Query(max_length=1024)]


@router.post("/dicomweb/studies", **_STOW)
async def store_instances(gateway: Gateway, request: Request, caller: Calling) -> Response:
    """STOW-RS. A key that is limited to some models sets off only their rules."""
    return await _store(gateway, request, caller, None)


@router.post("/dicomweb/studies/{study}", **_STOW)
async def store_study(
    study: Annotated[str, Path(examples=["2.25.1"])], gateway: Gateway, request: Request, caller: Calling
) -> Response:
    """STOW-RS, for instances of this study only."""
    return await _store(gateway, request, caller, study)


async def _store(gateway: Context, request: Request, caller: Caller, study: str | None) -> Response:
    stow = await run_in_threadpool(import_module, "overread_gateway.dicom.stow")  # pydicom would hold up the loop
    answer: Response = await stow.store_parts(gateway, request, caller, study)
    return answer


@router.get("/series", dependencies=VIEW)
def list_series(
    gateway: Gateway,
    caller: Calling,
    request: Request,
    paging: Paged,
    state: Annotated[list[d.SeriesState] | None, Query()] = None,
    patient: Filter = None,
    series_uid: Filter = None,
) -> Page[d.Series]:
    """The DICOM series that have arrived: their readings, or why they have none."""
    wanted = ((cases.c.patient, patient), (series.c.uid, series_uid))
    query = _reached(caller).where(among(series.c.state, state or None), *(of == it for of, it in wanted if it))
    with gateway.record.read() as db:
        return paging.page(db, query, partial(_present, db, request, caller))


@router.get("/series/{id}", dependencies=VIEW)
def get_series(id: Id, gateway: Gateway, caller: Calling, request: Request) -> d.Series:
    with gateway.record.read() as db:
        return _present(db, request, caller, [_find(db, caller, id)])[0]


@router.post("/series/{id}/routing", dependencies=REVIEW)
def route_series(
    id: Id, gateway: Gateway, caller: Calling, request: Request, body: d.Routing | None = None
) -> d.Series:
    """Apply today's rules now. What has been read is not read again."""
    from overread_gateway.dicom.routing import route

    with gateway.record.read() as db:
        found = _find(db, caller, id)
    if found.due is None:
        raise Conflict("Its instances are no longer kept. Send the series again.")
    route(gateway, found, caller if body and body.as_it_is else None)
    return get_series(id, gateway, caller, request)


@router.post("/series/{id}/dismissal", dependencies=REVIEW)
def dismiss_series(id: Id, gateway: Gateway, caller: Calling, request: Request) -> d.Series:
    """Take a series that was not read off the worklist, until more of it arrives."""
    with gateway.record.write() as db:
        unread = (series.c.id == _find(db, caller, id).id, series.c.state.not_in(("receiving", "routed")))
        if not db.execute(update(series).where(*unread).values(state="dismissed")).rowcount:
            raise Conflict("The series is still arriving, or has been read.")
    return get_series(id, gateway, caller, request)


@router.get(
    "/readings/{id}/dicom",
    dependencies=[authorize(Action.VIEW_READINGS), authorize(Action.VIEW_CASES)],
    response_class=Response,
    responses={200: {"content": {"application/zip": _BINARY}}},
)
def get_dicom_results(id: Id, gateway: Gateway) -> Response:
    """What a PACS gets: `report.dcm`, `summary.dcm` and, where there is a mask, `segmentation.dcm`."""
    from overread_gateway.dicom.results.making import zipped_results

    headers = {"Content-Disposition": f'attachment; filename="{id}.zip"', "Cache-Control": "no-store"}
    return Response(zipped_results(gateway, id), headers=headers, media_type="application/zip")


def _reached(caller: Caller) -> Select[*tuple[Any, ...]]:
    """A series goes with the models that have read it, and with the one that it was meant for."""
    if not caller.is_limited:
        return SERIES
    read = select(series_readings).join(readings).where(series_readings.c.series_id == series.c.id)
    return SERIES.where(or_(among(series.c.model, caller.models), read.where(reached_readings(caller)).exists()))


def _find(db: Connection, caller: Caller, series_id: str) -> AnyRow:
    if found := db.execute(_reached(caller).where(series.c.id == series_id)).first():
        return found
    raise caller.beyond("this series") if caller.is_limited else NotFound(f"There is no series {series_id}.")


def _present(db: Connection, request: Request, caller: Caller, rows: Sequence[AnyRow]) -> list[d.Series]:
    note(request.scope, (row.case_id for row in rows))
    read = [each for each in readings_of(db, [row.id for row in rows]) if caller.reaches_model(each.name)]
    return [present_series(row, [each for each in read if each.series_id == row.id]) for row in rows]
