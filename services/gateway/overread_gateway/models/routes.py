from typing import Annotated, Any

from fastapi import APIRouter, Header, Response
from sqlalchemy import update

from overread_client import schemas as s
from overread_gateway.context import Gateway
from overread_gateway.door import authorize
from overread_gateway.jobs import get_job
from overread_gateway.models.documents import MEDIA_TYPES, document
from overread_gateway.models.evaluating import start_evaluation
from overread_gateway.models.inputs import inputs_of
from overread_gateway.models.queries import LIVE, VERSIONS, find_version, present_models
from overread_gateway.models.training import start_training
from overread_gateway.paging import Paged
from overread_gateway.paths import ModelName, Name
from overread_gateway.prefer import Prefer, wait_s
from overread_runtime.record.schema import model_names, models
from overread_runtime.roles import Action

router = APIRouter(tags=["models"])
VIEW, TRAIN = [authorize(Action.VIEW_MODELS)], [authorize(Action.TRAIN)]


@router.post("/models", status_code=202, dependencies=TRAIN)
def train_model(
    body: s.Training,
    gateway: Gateway,
    response: Response,
    idempotency_key: Annotated[str | None, Header(max_length=200)] = None,
) -> s.Job:
    """Train a new version. The same `Idempotency-Key` gives the same job again."""
    job_id = start_training(gateway, body, idempotency_key or None)
    response.headers["Location"] = f"/v1/jobs/{job_id}"
    return get_job(job_id, gateway)


@router.get("/models", dependencies=VIEW)
def list_models(gateway: Gateway, paging: Paged) -> s.Page[s.Model]:
    """The live version of each name."""
    with gateway.record.read() as db:
        return paging.page(db, VERSIONS.where(LIVE), present_models)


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
    with gateway.record.read() as db:
        version = find_version(db, name)
    return inputs_of(gateway.shelf.model(version.id))


@router.put("/models/{name}/live", dependencies=TRAIN)
def make_live(name: Name, body: s.Live, gateway: Gateway) -> s.Model:
    """Choose the version that answers under the plain name."""
    with gateway.record.write() as db:
        find_version(db, f"{name}@{body.version}")
        db.execute(update(model_names).where(model_names.c.name == name).values(live_version=body.version))
    return get_model(name, gateway)


@router.post("/models/{name}/evaluations", status_code=202, dependencies=TRAIN)
def evaluate_model(name: ModelName, body: s.Evaluating, gateway: Gateway, response: Response) -> s.Job:
    """Test a model on a labelled cohort. The finished job holds the evaluation."""
    job_id = start_evaluation(gateway, name, body)
    response.headers["Location"] = f"/v1/jobs/{job_id}"
    return get_job(job_id, gateway)


def _document(kind: str) -> dict[int | str, dict[str, Any]]:
    return {
        200: {"content": {MEDIA_TYPES[kind]: {}}},
        202: {"model": s.Job, "description": "Not ready yet. Ask again."},
    }


@router.get("/models/{name}/report", dependencies=VIEW, response_class=Response, responses=_document("report"))
async def get_report(name: ModelName, gateway: Gateway, prefer: Prefer = "wait=60") -> Response:
    """The model's report, as one HTML file."""
    return await document(gateway, name, "report", wait_s(prefer) or 0)


@router.get("/models/{name}/export", dependencies=TRAIN, response_class=Response, responses=_document("export"))
async def get_export(name: ModelName, gateway: Gateway, prefer: Prefer = "wait=60") -> Response:
    """Measurements, folds, held-out candidates, similarities and coefficients, as CSV files in a zip."""
    return await document(gateway, name, "export", wait_s(prefer) or 0)
