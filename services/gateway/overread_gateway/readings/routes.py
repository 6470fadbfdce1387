from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from overread.cases import Case
from overread.errors import Rejected, WrongCall
from overread.model import Model
from overread.plan import Judging
from overread.results import Evidence
from overread.tables.rows import rows_to_read
from overread_client import schemas as s
from overread_gateway import bodies
from overread_gateway.access import authorize, caller_of, may, screened
from overread_gateway.audit.notes import note, note_name, written
from overread_gateway.cohorts.queries import find_case
from overread_gateway.context import Context, Gateway
from overread_gateway.models.queries import Version, find_version
from overread_gateway.paths import Id, ModelName
from overread_gateway.prefer import Prefer, wait_s
from overread_gateway.readings import files, measured
from overread_gateway.readings.batches import columns_of
from overread_gateway.readings.evidence import find_evidence
from overread_gateway.readings.queries import Fresh, Json, Reading, as_text, head, receipt, whole
from overread_gateway.readings.repeats import HEADER, IdempotencyKey, Once, asked_once, unless_repeated
from overread_runtime.record.database import AnyRow
from overread_runtime.record.jobs import ACTIVE
from overread_runtime.roles import Action

MAX_TABLE_ROWS = 250_000  # their readings are about half a gigabyte of JSON
LINES = "application/x-ndjson"


async def _repeatable(idempotency_key: IdempotencyKey = "") -> None:
    """Puts the header in the OpenAPI document. `asked_once` reads it."""


router = APIRouter(tags=["readings"])
ASK, VIEW = [authorize(Action.REQUEST_READINGS), Depends(_repeatable)], [authorize(Action.VIEW_READINGS)]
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
    if not bodies.is_form(request):
        return await read_row(name, gateway, request, await request.body(), judging, prefer)
    version, model = await run_in_threadpool(_find, gateway, name, request, judging)
    async with bodies.form_body(request, s.About) as (about, uploads):
        case, once = bodies.as_case(about, bodies.name_of(uploads[0])), await _once(request, about, uploads)
        if model.columns:
            table = await bodies.in_memory(uploads[0])
            entry, *others = await run_in_threadpool(rows_to_read, table, model.summary.id_column)
            if others or len(uploads) > 1:
                raise WrongCall(f"{table.name} is more than one row. Send it to {request.url.path}/batch.")
            if isinstance(entry, Case):
                known = {"patient": case.patient or entry.patient, "order": case.order, "attributes": case.attributes}
                entry = replace(entry, source=about.source or entry.source, **known)  # type: ignore[arg-type]
            return answer_with(request, await gateway.rows.read(version, judging, [entry], once), prefer)
        done = await _queued(
            gateway, once, prefer, lambda: files.accept(gateway, version, judging, [(case, uploads)], once)
        )
    return answer_with(request, done, prefer)


async def read_row(
    name: str, gateway: Context, request: Request, body: bytes, judging: Judging, prefer: str
) -> Response:
    case, once = bodies.as_case(bodies.parsed(s.Row, body), ""), asked_once(request, body)
    call = caller_of(request).did(read_case.__name__, "changed", (), 202 if wait_s(prefer) is None else 200)
    done = await gateway.rows.read_one(name, judging, case, once, call)
    if isinstance(done[0], Fresh):  # a repeat commits nothing, so the door writes its entry
        written(request.scope)
    return answer_with(request, done, prefer)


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
    """Read many cases: rows as JSON, the rows of tables, or files that are each a case.

    With `Accept: application/x-ndjson`, the readings of tables come one a line as they are stored, however many.
    """
    version, model = await run_in_threadpool(_find, gateway, name, request, judging)
    if not bodies.is_form(request):
        entries = [bodies.as_case(row, "") for row in (await bodies.json_body(request, s.Rows)).rows]
        once = asked_once(request, await request.body())
        return answer_with(request, await gateway.rows.read(version, judging, entries, once), prefer, batch=True)
    async with bodies.form_body(request, s.Request) as (about, uploads):
        once = await _once(request, about, uploads)
        if not model.columns:
            each = [(Case(bodies.name_of(upload)), [upload]) for upload in uploads]
            done = await _queued(
                gateway, once, prefer, lambda: files.accept(gateway, version, judging, each, once), len(each)
            )
            return answer_with(request, done, prefer, batch=True)
        tables = [await bodies.in_memory(upload) for upload in uploads]
    streamed = LINES in request.headers.get("accept", "")

    async def pieces() -> AsyncIterator[list[Reading]]:
        count = 0
        while tables:
            file_name = tables[0].name
            rows = await run_in_threadpool(rows_to_read, tables.pop(0), model.summary.id_column)
            if count + len(rows) > MAX_TABLE_ROWS and not streamed:
                cause = f"it has more than {MAX_TABLE_ROWS:,} rows to read at once. Split it, or accept {LINES}."
                rows = [Rejected(file_name, "too-large", cause)]
            async for some in gateway.rows.pieces(version, judging, rows, once and once.after(count)):
                yield some
            count += len(rows)

    if streamed:
        return await _stream(request, pieces())
    return answer_with(request, [reading async for some in pieces() for reading in some], prefer, batch=True)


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
        case, once = bodies.as_case(about, bodies.name_of(uploads[0])), await _once(request, about, uploads)
        given = (case, about.pipeline, await uploads[0].read(), once)
    done = await _queued(gateway, once, prefer, lambda: [measured.accept(gateway, version, judging, *given)])
    return answer_with(request, done, prefer)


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
    note_name(request.scope, "models", body.model)
    caller_of(request).need_model(body.model)

    def find() -> tuple[Version, Model, AnyRow]:
        with gateway.record.read() as db:
            version, case = find_version(db, body.model), find_case(db, id)
        return version, gateway.shelf.model(version.id), case

    version, model, case = await run_in_threadpool(find)
    model.judging(judging)
    if case.modality != model.summary.modality:
        raise WrongCall(f"{version.label} is a {model.summary.modality} model, and this is a {case.modality} case.")
    once = await _once(request, body)
    if model.columns:
        known = {"patient": case.patient, "order": case.order, "attributes": case.attributes}
        row = Case(case.source, measurements=case.measurements, **known)
        return answer_with(request, await gateway.rows.read(version, judging, [row], once), prefer)
    done = await _queued(gateway, once, prefer, lambda: [files.accept_again(gateway, version, judging, id, once)])
    return answer_with(request, done, prefer)


@router.get("/readings/{id}", dependencies=VIEW, response_model=s.Reading)
async def get_reading(id: Id, gateway: Gateway, request: Request, prefer: Prefer = "") -> Response:
    [reading] = screened(request, await files.finished(gateway, [id], wait_s(prefer) or 0))
    return Response(to_json(reading), media_type="application/json")


@router.get("/readings/{id}/evidence", dependencies=VIEW)
def get_evidence(id: Id, gateway: Gateway) -> Evidence:
    """Each variable's value, place in the cohort and contribution, and the modality's pictures."""
    return find_evidence(gateway, id)


def _find(gateway: Context, name: str, request: Request, judging: Judging) -> tuple[Version, Model]:
    version, model = gateway.find_model(name)
    if not bodies.is_form(request):
        columns_of(version, model)  # refuses a model that reads files
    model.judging(judging)  # refuses what this model cannot honour
    return version, model


async def _once(request: Request, fields: BaseModel, uploads: Sequence[UploadFile] = ()) -> Once | None:
    return await run_in_threadpool(asked_once, request, to_json(fields), uploads) if HEADER in request.headers else None


async def _queued(
    gateway: Context, once: Once | None, prefer: str, accept: Callable[[], list[str]], count: int = 1
) -> list[Json]:
    ids = await run_in_threadpool(unless_repeated, gateway.record, once, count, accept)
    return await files.finished(gateway, ids, wait_s(prefer) or 0)


def _as_seen(request: Request, done: Sequence[Reading]) -> list[bytes]:
    note(request.scope, [head(reading)["id"] for reading in done])
    if not may(request, Action.VIEW_READINGS):
        done = list(map(receipt, done))
    elif caller_of(request).is_limited:
        done = screened(request, list(map(whole, done)))
    return list(map(as_text, done))


def answer_with(request: Request, done: Sequence[Reading], prefer: str, batch: bool = False) -> Response:
    answered = wait_s(prefer) is not None and not any(head(reading)["status"] in ACTIVE for reading in done)
    texts = _as_seen(request, done)
    body = b'{"items":[%b]}' % b",".join(texts) if batch else texts[0]
    headers = {} if batch else {"Location": f"/v1/readings/{head(done[0])['id']}"}
    return Response(body, 200 if answered else 202, headers, "application/json")


async def _stream(request: Request, pieces: AsyncIterator[list[Reading]]) -> Response:
    """An error before the first piece is a problem like any other. A later one breaks the connection off."""
    first = await anext(pieces)

    async def lines() -> AsyncIterator[bytes]:
        some = first
        while some:
            yield b"\n".join([*_as_seen(request, some), b""])
            some = await anext(pieces, [])

    return StreamingResponse(lines(), media_type=LINES)
