from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import select

from overread_client import schemas as s
from overread_gateway.access import Calling, authorize, need, screened
from overread_gateway.audit.notes import note
from overread_gateway.context import Gateway
from overread_gateway.paging import Paged
from overread_gateway.paths import Id, ModelName
from overread_gateway.readings.queries import Json, find_reading, present_readings
from overread_gateway.worklist import finding
from overread_gateway.worklist.filters import Filtered
from overread_gateway.worklist.monitoring import monitor
from overread_gateway.worklist.reviewing import add_review
from overread_gateway.worklist.sheet import sheet
from overread_runtime.record.schema import models, reviews
from overread_runtime.roles import Action

router = APIRouter(tags=["worklist"])
VIEW, REVIEW = [authorize(Action.VIEW_READINGS)], [authorize(Action.REVIEW), authorize(Action.ADD_CASES)]
LIST = [authorize(Action.VIEW_READINGS, minds_reach=True)]

_EXPORT_PAGE = 1000


@router.get("/readings", dependencies=LIST, response_model=s.Page[s.Reading])
def list_readings(gateway: Gateway, caller: Calling, paging: Paged, filters: Filtered) -> Any:
    with gateway.record.read() as db:
        need(db, caller, "readings", paging.cursor or "")
        rows = filters.rows(db, caller, paging.cursor, paging.limit + 1, paging.newest)
    return paging.of(rows, lambda some: screened(paging.request, present_readings(some)))


@router.get("/readings.csv", dependencies=LIST, response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def export_readings(gateway: Gateway, caller: Calling, request: Request, filters: Filtered) -> Response:
    """All that the filters find, oldest first. With a `model`, each of its classes has a column."""
    with gateway.record.read() as db:
        versions = finding.versions_of(db, caller, filters.model) if filters.model is not None else []
        summaries = db.scalars(select(models.c.summary).where(models.c.id.in_(versions)).order_by(models.c.version))
        classes = list(dict.fromkeys(name for each in summaries for name in (each or {}).get("classes", ())))

    def pages() -> Iterator[list[Json]]:
        cursor = None
        while True:
            with gateway.record.read() as db:
                if not (rows := filters.rows(db, caller, cursor, _EXPORT_PAGE, newest=False)):
                    return
            cursor = rows[-1].id
            note(request.scope, (row.id for row in rows))
            yield present_readings(rows)

    headers = {"Content-Disposition": "attachment; filename=readings.csv", "Cache-Control": "no-store"}
    return StreamingResponse(sheet(pages(), classes), headers=headers, media_type="text/csv")


@router.post("/readings/{id}/reviews", status_code=201, dependencies=REVIEW, response_model=s.Reading)
def review_reading(id: Id, body: s.Reviewing, gateway: Gateway, caller: Calling, request: Request) -> Any:
    """Confirm, correct or dismiss a reading. A later review stands in for an earlier one."""
    with gateway.record.write() as db:
        add_review(db, id, body, caller)
    return screened(request, [find_reading(gateway.record, id)])[0]


@router.get("/readings/{id}/reviews", dependencies=VIEW)
def list_reviews(id: Id, gateway: Gateway, paging: Paged) -> s.Page[s.Review]:
    find_reading(gateway.record, id)
    with gateway.record.read() as db:
        query = select(reviews).where(reviews.c.reading_id == id)
        return paging.page(db, query, lambda rows: [s.Review(**row.review) for row in rows])


@router.get("/models/{name}/monitoring", dependencies=[authorize(Action.VIEW_MODELS), *VIEW])
def monitor_model(name: ModelName, gateway: Gateway) -> s.Monitoring:
    """The version's accuracy on its last 1,000 reviewed readings, and drift in its last 200."""
    version, model = gateway.find_model(name)
    with gateway.record.read() as db:
        return monitor(db, version.id, model)
