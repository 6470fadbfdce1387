from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from sqlalchemy import bindparam, select
from starlette.concurrency import run_in_threadpool

from overread.errors import WrongCall
from overread_client import schemas as s
from overread_gateway import bodies
from overread_gateway.access import Calling, among, authorize, need, need_cohort_of_model
from overread_gateway.audit.notes import note, note_name
from overread_gateway.context import Gateway
from overread_gateway.jobs import get_job
from overread_gateway.models.documents import MEDIA_TYPES, document
from overread_gateway.models.evaluating import start_evaluation
from overread_gateway.models.inputs import inputs_of
from overread_gateway.models.queries import LIVE, VERSIONS, find_version, present_models
from overread_gateway.models.training import start_training
from overread_gateway.models.travelling import export_model, import_model
from overread_gateway.paging import Paged
from overread_gateway.paths import ModelName, Name
from overread_gateway.prefer import Prefer, wait_s
from overread_gateway.readings.repeats import IdempotencyKey, Once, asked_once
from overread_runtime.record.schema import models, snapshots
from overread_runtime.record.versions import set_live
from overread_runtime.roles import Action
from overread_runtime.shelf import Withdrawn

router = APIRouter(tags=["models"])
VIEW, TRAIN = [authorize(Action.VIEW_MODELS)], [authorize(Action.TRAIN)]

_ITS_CASES = select(snapshots.c.case_id).where(snapshots.c.snapshot_id == bindparam("model"))


async def _once(request: Request, idempotency_key: IdempotencyKey = "") -> Once | None:
    return asked_once(request, await request.body())


@router.post("/models", status_code=202, dependencies=[authorize(Action.TRAIN, minds_reach=True)])
def train_model(
    body: s.Training,
    gateway: Gateway,
    caller: Calling,
    request: Request,
    response: Response,
    once: Annotated[Once | None, Depends(_once)],
) -> s.Job:
    """Train a new version. The same `Idempotency-Key` gives the same job again."""
    note_name(request.scope, "models", body.name)
    note_name(request.scope, "cohorts", body.cohort or body.name)
    caller.need_model(body.name)
    caller.need_cohort(body.cohort or body.name)
    job_id = start_training(gateway, body, once)
    with gateway.record.read() as db:
        need(db, caller, "jobs", job_id)  # it may be an earlier one, on another cohort
    response.headers["Location"] = f"/v1/jobs/{job_id}"
    return get_job(job_id, gateway)


@router.get("/models", dependencies=[authorize(Action.VIEW_MODELS, minds_reach=True)])
def list_models(gateway: Gateway, caller: Calling, paging: Paged) -> s.Page[s.Model]:
    """The live version of each name."""
    with gateway.record.read() as db:
        return paging.page(db, VERSIONS.where(LIVE, among(models.c.name, caller.models)), present_models)


@router.get("/models/{name}", dependencies=VIEW)
def get_model(name: ModelName, gateway: Gateway) -> s.Model:
    with gateway.record.read() as db:
        return present_models(db.execute(VERSIONS.where(models.c.id == find_version(db, name).id)).all())[0]


@router.get("/models/{name}/versions", dependencies=VIEW)
def list_versions(name: Name, gateway: Gateway, paging: Paged) -> s.Page[s.Model]:
    with gateway.record.read() as db:
        find_version(db, name)
        return paging.page(db, VERSIONS.where(models.c.name == name), present_models)


@router.get("/models/{name}/inputs", dependencies=VIEW)
def get_inputs(name: ModelName, gateway: Gateway) -> s.Inputs:
    """The columns and attributes that a case needs, with their units and the cohort's ranges."""
    return inputs_of(gateway.find_model(name)[1])


@router.put("/models/{name}/live", dependencies=TRAIN)
def make_live(name: Name, body: s.Live, gateway: Gateway) -> s.Model:
    """Choose the version that answers under the plain name."""
    with gateway.record.write() as db:
        chosen = find_version(db, f"{name}@{body.version}")
        if db.scalar(select(models.c.withdrawn).where(models.c.id == chosen.id).with_for_update(key_share=True)):
            raise Withdrawn.of(name, body.version)
        set_live(db, name, body.version)
    return get_model(name, gateway)


@router.post("/models/{name}/evaluations", status_code=202, dependencies=TRAIN)
def evaluate_model(
    name: ModelName, body: s.Evaluating, gateway: Gateway, caller: Calling, request: Request, response: Response
) -> s.Job:
    """Test a model on a labelled cohort. The finished job holds the evaluation."""
    note_name(request.scope, "cohorts", body.cohort)
    caller.need_cohort(body.cohort)
    for other in body.against:
        caller.need_model(other)
    job_id = start_evaluation(gateway, name, body)
    response.headers["Location"] = f"/v1/jobs/{job_id}"
    return get_job(job_id, gateway)


def _with_its_cohort(name: ModelName, gateway: Gateway, caller: Calling) -> None:
    with gateway.record.read() as db:
        need_cohort_of_model(db, caller, find_version(db, name).id)


def _with_its_pictures(name: ModelName, gateway: Gateway, caller: Calling) -> None:
    """A report names no case, but one on pictures is drawn from them: a small cohort's mean face shows people."""
    if caller.is_limited and get_model(name, gateway).columns is None:
        _with_its_cohort(name, gateway, caller)


def _document(kind: str) -> dict[int | str, dict[str, Any]]:
    return {
        200: {"content": {MEDIA_TYPES[kind]: {}}},
        202: {"model": s.Job, "description": "Not ready yet. Ask again."},
    }


@router.get(
    "/models/{name}/report",
    dependencies=[*VIEW, Depends(_with_its_pictures)],
    response_class=Response,
    responses=_document("report"),
)
async def get_report(name: ModelName, gateway: Gateway, prefer: Prefer = "wait=60") -> Response:
    """The model's report, as one HTML file."""
    return await document(gateway, name, "report", wait_s(prefer) or 0)


@router.get(
    "/models/{name}/export",
    dependencies=[*TRAIN, Depends(_with_its_cohort)],
    response_class=Response,
    responses=_document("export"),
)
async def get_export(name: ModelName, gateway: Gateway, prefer: Prefer = "wait=60") -> Response:
    """Measurements, folds, held-out candidates, similarities and coefficients, as CSV files in a zip."""
    return await document(gateway, name, "export", wait_s(prefer) or 0)


@router.get(
    "/models/{name}/file",
    dependencies=TRAIN,
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
def get_model_file(
    name: ModelName,
    gateway: Gateway,
    caller: Calling,
    request: Request,
    with_cases: Annotated[bool, Query(description="Let it hold the features and labels of its cases.")] = False,
) -> Response:
    """The model as one file for another site. If it would hold patients' data, the answer is 409 and says which."""
    if with_cases:
        _with_its_cohort(name, gateway, caller)
    label, content = export_model(gateway, name, with_cases)
    if with_cases:
        with gateway.record.read() as db:
            note(request.scope, db.scalars(_ITS_CASES, {"model": find_version(db, label).id}))
    disposition = f"attachment; filename*=UTF-8''{quote(label, safe='')}.model"
    headers = {"Content-Disposition": disposition, "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(content, headers=headers, media_type="application/octet-stream")


@router.post(
    "/models/{name}/versions", status_code=201, dependencies=TRAIN, openapi_extra=bodies.documented(s.Arriving)
)
async def import_model_file(
    name: Annotated[str, Path(pattern=s.NAME_PATTERN, examples=["breast"])],
    gateway: Gateway,
    caller: Calling,
    request: Request,
) -> s.Model:
    """Add another site's file as the name's next version. Sending the same file again adds nothing."""
    caller.need_cohort(name)
    async with bodies.form_body(request, s.Arriving) as (arriving, files):
        if len(files) > 1:
            raise WrongCall("Send one model's file.")
        label = await run_in_threadpool(import_model, gateway, name, await files[0].read(), arriving.live)
    return await run_in_threadpool(get_model, label, gateway)
