from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from overread.cases import Case
from overread.errors import Rejected, WrongCall
from overread.model import Model
from overread.plan import Judging
from overread.results import Evidence
from overread.tables.cells import as_text
from overread.tables.columns import column_values
from overread.tables.rows import rows_to_read
from overread_client import schemas as s
from overread_gateway import bodies
from overread_gateway.cohorts.queries import find_case
from overread_gateway.context import Context, Gateway
from overread_gateway.door import authorize, may
from overread_gateway.models.queries import Version, find_version
from overread_gateway.paths import Id, ModelName
from overread_gateway.prefer import Prefer, wait_s
from overread_gateway.readings import files, measured
from overread_gateway.readings.evidence import find_evidence
from overread_gateway.readings.queries import Json, receipt
from overread_runtime.record.database import AnyRow
from overread_runtime.record.jobs import ACTIVE
from overread_runtime.roles import Action

MAX_TABLE_ROWS = 250_000  # their readings are about half a gigabyte of JSON

router = APIRouter(tags=["readings"])
ASK, VIEW = [authorize(Action.REQUEST_READINGS)], [authorize(Action.VIEW_READINGS)]
Judged = Annotated[Judging, Query()]


def _accepted(kind: type) -> dict[int | str, dict[str, Any]]:
    return {202: {"model": kind, "description": "Stored. `Prefer: wait` was not sent, or its time ran out."}}


@router.post(
    "/models/{name}/readings",
    dependencies=ASK,
    response_model=s.Reading,
    responses=_accepted(s.Reading),
    openapi_extra=bodies.documented(s.About, s.Row),
)
async def read_case(
    name: ModelName, gateway: Gateway, request: Request, judging: Judged, prefer: Prefer = ""
) -> Response:
    """Read one case: its files, a row as JSON, or a table that has one row."""
    version, model = await run_in_threadpool(_find, gateway, name, request, judging)
    if not bodies.is_form(request):
        row = await bodies.json_body(request, s.Row)
        done = await gateway.rows.read(version, judging, [bodies.as_case(row, _row_name(row, model, 1))])
        return _respond(request, done, prefer)
    async with bodies.form_body(request, s.About) as (about, uploads):
        case = bodies.as_case(about, bodies.name_of(uploads[0]))
        if model.columns:
            table = await bodies.in_memory(uploads[0])
            entry, *others = await run_in_threadpool(rows_to_read, table, model.summary.id_column)
            if others or len(uploads) > 1:
                raise WrongCall(f"{table.name} is more than one row. Send it to {request.url.path}/batch.")
            if isinstance(entry, Case):
                known = {"patient": case.patient or entry.patient, "attributes": case.attributes}
                entry = replace(entry, source=about.source or entry.source, **known)  # type: ignore[arg-type]
            return _respond(request, await gateway.rows.read(version, judging, [entry]), prefer)
        ids = await run_in_threadpool(files.accept, gateway, version, judging, [(case, uploads)])
    return _respond(request, await files.finished(gateway, ids, wait_s(prefer) or 0), prefer)


@router.post(
    "/models/{name}/readings/batch",
    dependencies=ASK,
    response_model=s.Readings,
    responses=_accepted(s.Readings),
    openapi_extra=bodies.documented(None, s.Rows),
)
async def read_batch(
    name: ModelName, gateway: Gateway, request: Request, judging: Judged, prefer: Prefer = ""
) -> Response:
    """Read many cases: rows as JSON, the rows of tables, or files that are each a case."""
    version, model = await run_in_threadpool(_find, gateway, name, request, judging)
    if not bodies.is_form(request):
        rows = (await bodies.json_body(request, s.Rows)).rows
        entries = [bodies.as_case(row, _row_name(row, model, number)) for number, row in enumerate(rows, 1)]
        return _respond(request, await gateway.rows.read(version, judging, entries), prefer, batch=True)
    async with bodies.form_body(request, s.Request) as (_, uploads):
        if model.columns:
            done: list[Json] = []
            for upload in uploads:
                table = await run_in_threadpool(rows_to_read, await bodies.in_memory(upload), model.summary.id_column)
                if len(done) + len(table) > MAX_TABLE_ROWS:
                    cause = f"it has more than {MAX_TABLE_ROWS:,} rows to read at once. Split it."
                    table = [Rejected(bodies.name_of(upload), "too-large", cause)]
                done += await gateway.rows.read(version, judging, table)
            return _respond(request, done, prefer, batch=True)
        each = [(Case(bodies.name_of(upload)), [upload]) for upload in uploads]
        ids = await run_in_threadpool(files.accept, gateway, version, judging, each)
    return _respond(request, await files.finished(gateway, ids, wait_s(prefer) or 0), prefer, batch=True)


@router.post(
    "/models/{name}/readings/measured",
    dependencies=ASK,
    response_model=s.Reading,
    responses=_accepted(s.Reading),
    openapi_extra=bodies.documented(s.Measured),
)
async def read_measured(
    name: ModelName, gateway: Gateway, request: Request, judging: Judged, prefer: Prefer = ""
) -> Response:
    """Read a case that was measured at its own site. The one `file` holds its blocks as safetensors."""
    version, model = await run_in_threadpool(_find, gateway, name, request, judging)
    if model.columns:
        raise WrongCall(f"{version.label} reads rows. Send them to /v1/models/{name}/readings.")
    async with bodies.form_body(request, s.Measured) as (about, uploads):
        if len(uploads) > 1:
            raise WrongCall("Send all blocks of the case in one file.")
        case, packed = bodies.as_case(about, bodies.name_of(uploads[0])), await uploads[0].read()
    reading_id = await run_in_threadpool(measured.accept, gateway, version, judging, case, about.pipeline, packed)
    return _respond(request, await files.finished(gateway, [reading_id], wait_s(prefer) or 0), prefer)


@router.post(
    "/cases/{id}/readings",
    dependencies=[*ASK, authorize(Action.VIEW_CASES)],
    response_model=s.Reading,
    responses=_accepted(s.Reading),
)
async def read_again(
    id: Id, body: s.Rereading, gateway: Gateway, request: Request, judging: Judged, prefer: Prefer = ""
) -> Response:
    """Read a stored case, with its latest annotations. A row is read as a new case."""

    def find() -> tuple[Version, Model, AnyRow]:
        with gateway.record.read() as db:
            version, case = find_version(db, body.model), find_case(db, id)
        return version, gateway.shelf.model(version.id), case

    version, model, case = await run_in_threadpool(find)
    model.judging(judging)
    if case.modality != model.summary.modality:
        raise WrongCall(f"{version.label} is a {model.summary.modality} model, and this is a {case.modality} case.")
    if model.columns:
        row = Case(case.source, measurements=case.measurements, patient=case.patient, attributes=case.attributes)
        return _respond(request, await gateway.rows.read(version, judging, [row]), prefer)
    reading_id = await run_in_threadpool(files.accept_again, gateway, version, judging, id)
    return _respond(request, await files.finished(gateway, [reading_id], wait_s(prefer) or 0), prefer)


@router.get("/readings/{id}", dependencies=VIEW, response_model=s.Reading)
async def get_reading(id: Id, gateway: Gateway, prefer: Prefer = "") -> Response:
    [reading] = await files.finished(gateway, [id], wait_s(prefer) or 0)
    return Response(to_json(reading), media_type="application/json")


@router.get("/readings/{id}/evidence", dependencies=VIEW)
def get_evidence(id: Id, gateway: Gateway) -> Evidence:
    """Each variable's value, place in the cohort and contribution, and the modality's pictures."""
    return find_evidence(gateway, id)


def _find(gateway: Context, name: str, request: Request, judging: Judging) -> tuple[Version, Model]:
    with gateway.record.read() as db:
        version = find_version(db, name)
    model = gateway.shelf.model(version.id)
    if not (model.columns or bodies.is_form(request)):
        raise WrongCall(f"{version.label} is a {model.summary.modality} model. Send it a multipart `file`.")
    model.judging(judging)  # refuses what this model cannot honour
    return version, model


def _row_name(row: s.Row, model: Model, number: int) -> str:
    [[its_id]] = column_values([row.measurements], (model.summary.id_column or "",))
    return str(number) if its_id is None else as_text(its_id)


def _respond(request: Request, done: list[Json], prefer: str, batch: bool = False) -> Response:
    answered = wait_s(prefer) is not None and not any(reading["status"] in ACTIVE for reading in done)
    if not may(request, Action.VIEW_READINGS):
        done = [receipt(reading) for reading in done]
    headers = {} if batch else {"Location": f"/v1/readings/{done[0]['id']}"}
    return Response(
        to_json({"items": done} if batch else done[0]), 200 if answered else 202, headers, "application/json"
    )
