from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from sqlalchemy import select

from overread_client import schemas as s
from overread_gateway.access import Calling, authorize, need, screened
from overread_gateway.context import Gateway
from overread_gateway.models.queries import find_version
from overread_gateway.paging import Paged
from overread_gateway.paths import Id, ModelName
from overread_gateway.readings.queries import READINGS, find_reading, present_readings
from overread_gateway.worklist import finding
from overread_gateway.worklist.monitoring import monitor
from overread_gateway.worklist.reviewing import add_review
from overread_runtime.record.schema import readings, reviews
from overread_runtime.roles import Action

router = APIRouter(tags=["worklist"])
VIEW, REVIEW = [authorize(Action.VIEW_READINGS)], [authorize(Action.REVIEW), authorize(Action.ADD_CASES)]

Search = Annotated[str, Query(max_length=200, description="The start of a patient's id, an order or a file's name.")]


@router.get(
    "/readings", dependencies=[authorize(Action.VIEW_READINGS, minds_reach=True)], response_model=s.Page[s.Reading]
)
def list_readings(
    gateway: Gateway,
    caller: Calling,
    paging: Paged,
    model: str | None = None,
    patient: str | None = None,
    order: str | None = None,
    state: Annotated[list[s.State] | None, Query()] = None,
    search: Search = "",
) -> Any:
    """`model` is a name for all its versions, or `name@2`. A search's results are in the order of what matched."""
    whose = {name: value for name, value in (("patient", patient), ("order", order)) if value is not None}
    with gateway.record.read() as db:
        if model is None and not whose and not state and not search.strip() and not caller.is_limited:
            return paging.page(db, READINGS, present_readings)
        need(db, caller, "readings", paging.cursor or "")
        versions, states = finding.versions_of(db, caller, model), state or finding.STATES
        if search.strip() and not whose:
            ids = finding.searched(db, search, versions, states, paging.cursor, paging.limit + 1)
        else:
            ids = finding.listed(db, versions, states, paging.cursor, paging.limit + 1, paging.newest, whose)
        rows = {row.id: row for row in db.execute(READINGS.where(readings.c.id.in_(ids)))}
        return paging.of([rows[each] for each in ids], lambda some: screened(paging.request, present_readings(some)))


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
    with gateway.record.read() as db:
        version = find_version(db, name)
        return monitor(db, version.id, gateway.shelf.model(version.id))
