from fastapi import APIRouter, Request, Response
from pydantic_core import to_json
from sqlalchemy import insert, select
from starlette.concurrency import run_in_threadpool

from overread.cases import Case
from overread.errors import WrongCall
from overread.plan import Judging
from overread.results import NOTICE
from overread.tables.names import some_of
from overread_client.health_record import Feedback, Mapping
from overread_client.schemas import Page
from overread_gateway.access import Calling, among, authorize
from overread_gateway.audit.notes import note
from overread_gateway.cds.cards import card_of
from overread_gateway.cds.messages import Cards, Feedbacks, Hook, Service, Services
from overread_gateway.cds.prefetch import gather, templates
from overread_gateway.context import Gateway
from overread_gateway.fhir.mappings import find_mapping, sources_for
from overread_gateway.fhir.reports import Report
from overread_gateway.models.queries import LIVE, Version, find_version
from overread_gateway.paging import Paged
from overread_gateway.paths import Name
from overread_gateway.readings.batches import Entry
from overread_gateway.readings.queries import whole
from overread_gateway.readings.refusals import Refused
from overread_gateway.readings.repeats import Once
from overread_runtime.record.database import NotFound
from overread_runtime.record.schema import cds_feedback, fhir_mappings, model_names, models, new_id, readings
from overread_runtime.roles import Action

services = APIRouter(tags=["cds hooks"])  # CDS Hooks fixes their paths, so they are not under /v1
router = APIRouter(tags=["cds hooks"])
USE = [authorize(Action.REQUEST_READINGS, minds_reach=True), authorize(Action.VIEW_READINGS, minds_reach=True)]


@services.get("/cds-services", dependencies=USE)
def list_services(gateway: Gateway, caller: Calling) -> Services:
    """Discovery: a `patient-view` service for each live model that has a mapping."""
    mapped = select(fhir_mappings, models.c.summary).select_from(fhir_mappings.join(model_names).join(models))
    with gateway.record.read() as db:
        rows = db.execute(mapped.where(LIVE, among(models.c.name, caller.models)).order_by(models.c.name)).all()
    found = []
    for name, stored, summary in rows:
        mapping = Mapping.model_validate(stored)
        if sources := sources_for(mapping, summary["columns"]):
            about = f"Candidates and their probabilities, from {some_of(list(sources), 30)}. {NOTICE}"
            title, asked = mapping.title or name, templates(sources)
            found.append(Service(hook="patient-view", id=name, title=title, description=about, prefetch=asked))
    return Services(services=found)


@services.post("/cds-services/{name}", dependencies=USE, response_model_exclude_none=True)
async def call_service(name: Name, body: Hook, gateway: Gateway, caller: Calling, request: Request) -> Cards:
    """A card for the patient. While their values stay the same, it is the same reading. 412 if data cannot be had."""
    caller.need_model(name)

    def choose() -> tuple[Version, Entry | None]:
        version, model = gateway.find_model(name)
        with gateway.record.read() as db:
            mapping = find_mapping(db, name)
        if not (sources := sources_for(mapping, model.summary.columns)):
            raise NotFound(f"There is no service {name!r}: none of its model's columns is mapped.")
        chooser = gather(gateway.record, body, name.partition("@")[0], sources)
        if chooser.chart.patient.deceased_boolean or chooser.chart.patient.deceased_date_time:
            return version, None
        return version, chooser.row(mapping, model, Case("CDS Hooks", patient=body.patient))

    version, row = await run_in_threadpool(choose)
    if row is None:
        return Cards(cards=[])
    asked = to_json([version.id, *((row.case, row.cause) if isinstance(row, Refused) else (row,))])
    [reading] = map(whole, await gateway.rows.read(version, Judging(), [row], Once.of("\0CDS Hooks", asked.decode())))
    note(request.scope, [reading["id"]])

    def cards() -> Cards:
        with gateway.record.read() as db:
            return Cards(cards=[card_of(Report.of(db, reading), gateway.settings.public_url)])

    return Cards(cards=[]) if reading["state"] == "dismissed" else await run_in_threadpool(cards)


@services.post("/cds-services/{name}/feedback", dependencies=USE, response_class=Response)
def add_feedback(name: Name, body: Feedbacks, gateway: Gateway, caller: Calling, request: Request) -> None:
    """What users did with cards. It is kept beside their readings, and does not review them."""
    caller.need_model(name)
    ids = [
        each.card.replace("-", "").lower().encode("ascii", "replace").decode().replace("\0", "")
        for each in body.feedback
    ]
    its_own = select(readings.c.id).join(models).where(models.c.name == name.partition("@")[0], readings.c.id.in_(ids))
    with gateway.record.write() as db:
        find_mapping(db, name)
        known = set(db.scalars(its_own))
        said = db.execute(select(cds_feedback).where(cds_feedback.c.reading_id.in_(known))).all()
        earlier = [each.feedback for each in said]
        for reading_id, each in zip(ids, body.feedback, strict=True):
            if reading_id in known and (new := each.model_dump(mode="json")) not in earlier:
                db.execute(insert(cds_feedback).values(id=new_id(), reading_id=reading_id, feedback=new))
                earlier.append(new)
    note(request.scope, known)
    if strange := len(set(ids) - known):
        raise WrongCall(f"{strange} of the cards are not this service's. The feedback on the others is kept.")


@router.get("/models/{name}/feedback", dependencies=[authorize(Action.VIEW_READINGS)])
def list_feedback(name: Name, gateway: Gateway, paging: Paged) -> Page[Feedback]:
    """On the cards of all its versions."""
    of_model = select(cds_feedback).select_from(cds_feedback.join(readings).join(models))
    its_own = of_model.where(models.c.name == name.partition("@")[0])
    with gateway.record.read() as db:
        find_version(db, name)
        return paging.page(db, its_own, lambda rows: [Feedback(**row.feedback) for row in rows])
