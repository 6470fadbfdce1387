from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import ConfigDict, Field
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from overread.cases import Case
from overread.errors import WrongCall
from overread.plan import Judging
from overread_client import schemas as s
from overread_client.health_record import FHIR_JSON, Mapping, Naming
from overread_gateway.access import authorize
from overread_gateway.context import Gateway
from overread_gateway.fhir import mappings
from overread_gateway.fhir.bundles import BundleType, bundle_of
from overread_gateway.fhir.charts import chart_of
from overread_gateway.fhir.choosing import Chooser
from overread_gateway.fhir.reports import Report
from overread_gateway.fhir.resources import Moment, load_bundle
from overread_gateway.fhir.suggesting import suggest
from overread_gateway.models.queries import Version
from overread_gateway.paths import Id, ModelName
from overread_gateway.prefer import Prefer, wait_s
from overread_gateway.readings import files
from overread_gateway.readings.batches import Entry
from overread_gateway.readings.repeats import asked_once
from overread_gateway.readings.routes import ASK, VIEW, answer_with
from overread_runtime.roles import Action

router = APIRouter(tags=["fhir"])
SEE, CHANGE = [authorize(Action.VIEW_MODELS)], [authorize(Action.TRAIN)]

_BUNDLE: dict[str, Any] = {
    FHIR_JSON: {"schema": {"type": "object"}, "example": {"resourceType": "Bundle", "type": "collection"}}
}


class Shape(Naming):
    type: BundleType = Field("collection", description="A `transaction` can be posted to a FHIR server as it is.")


class Whose(Judging):
    model_config = ConfigDict(str_strip_whitespace=True)

    patient: s.Text | None = Field(None, description="The id or an identifier of the bundle's Patient.")
    order: s.Text | None = Field(None, examples=["ServiceRequest/8841"])
    source: s.Text = "FHIR bundle"
    at: Moment | None = Field(None, description="Read the chart as it stood at this time, instead of now.")


@router.get("/readings/{id}/fhir", dependencies=VIEW, response_class=Response, responses={200: {"content": _BUNDLE}})
async def get_bundle(id: Id, gateway: Gateway, shape: Annotated[Shape, Query()], prefer: Prefer = "") -> Response:
    """The reading as a FHIR R4 bundle: DiagnosticReport, Observation, RiskAssessment and Device."""
    [reading] = await files.finished(gateway, [id], wait_s(prefer) or 0)

    def written() -> bytes:
        with gateway.record.read() as db:
            return to_json(bundle_of(Report.of(db, reading), shape, shape.type))

    return Response(await run_in_threadpool(written), media_type=FHIR_JSON)


@router.post(
    "/models/{name}/readings/fhir",
    dependencies=ASK,
    response_model=s.Reading,
    openapi_extra={"requestBody": {"required": True, "content": _BUNDLE}},
)
async def read_bundle(
    name: ModelName, gateway: Gateway, request: Request, whose: Annotated[Whose, Query()]
) -> Response:
    """Read a patient's FHIR bundle with a table model that has a mapping."""
    content = await request.body()

    def choose() -> tuple[Version, Entry]:
        version, model = gateway.find_model(name)
        with gateway.record.read() as db:
            mapping = mappings.find_mapping(db, name)
        if not mappings.sources_for(mapping, model.summary.columns):
            raise WrongCall(f"No column of {version.label} is mapped. `overread fhir suggest` drafts a mapping.")
        chart = chart_of([load_bundle(content)], whose.patient)
        about = Case(whose.source, patient=whose.patient, order=whose.order)
        return version, Chooser(chart, whose.at).row(mapping, model, about)

    version, row = await run_in_threadpool(choose)
    judging = Judging(**whose.model_dump(include=set(Judging.model_fields)))
    return answer_with(
        request, await gateway.rows.read(version, judging, [row], asked_once(request, content)), "wait=0"
    )


@router.get("/models/{name}/mapping", dependencies=SEE, response_model_exclude_defaults=True)
def get_mapping(name: ModelName, gateway: Gateway) -> Mapping:
    with gateway.record.read() as db:
        return mappings.find_mapping(db, name)


@router.get("/models/{name}/mapping/suggested", dependencies=SEE, response_model_exclude_defaults=True)
def suggest_mapping(name: ModelName, gateway: Gateway) -> Mapping:
    """A draft, from the columns' names and values, for a person to check."""
    return suggest(gateway.find_model(name)[1])


@router.put("/models/{name}/mapping", dependencies=CHANGE, response_model_exclude_defaults=True)
def put_mapping(name: ModelName, body: Mapping, gateway: Gateway) -> Mapping:
    """It is checked against this version, and holds for all versions of the name."""
    mapping = mappings.fitted(body, gateway.find_model(name)[1])
    with gateway.record.write() as db:
        mappings.store(db, name, mapping)
    return mapping


@router.delete("/models/{name}/mapping", dependencies=CHANGE, status_code=204)
def remove_mapping(name: ModelName, gateway: Gateway) -> None:
    with gateway.record.write() as db:
        mappings.find_mapping(db, name)
        mappings.store(db, name, None)
