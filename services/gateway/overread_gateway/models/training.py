"""Ask for training: take a snapshot of the cohort, and have its unmeasured cases measured."""

from sqlalchemy import Connection, insert, select, update

from overread.errors import WrongCall
from overread.modality import Modality, find_modality
from overread_client.schemas import Training
from overread_gateway.cohorts.queries import find_cohort
from overread_gateway.context import Context
from overread_gateway.intake import ask_to_measure
from overread_runtime.blocks import signature
from overread_runtime.record.database import AnyRow, Conflict, chunks
from overread_runtime.record.jobs import Ticket, add_job, unmeasured
from overread_runtime.record.schema import (
    cases,
    cohorts,
    jobs,
    members,
    model_cases,
    model_names,
    models,
    new_id,
)

# Forgetting these would change what the model means: a group column would become a variable.
_INHERITED = {"group", "columns", "id_column", "positive", "ordered"}


def start_training(gateway: Context, asked: Training, idempotency_key: str | None) -> str:
    """The id of the job."""
    with gateway.record.write() as db:
        cohort = find_cohort(db, asked.cohort or asked.name, lock=True)
        if idempotency_key and (earlier := _earlier_job(db, idempotency_key, asked.name)):
            return earlier
        modality = find_modality(cohort.modality)
        training = _completed(db, asked, cohort)
        modality.parse_options(training.options)
        model_id = new_id()
        if not db.scalar(select(model_names.c.id).where(model_names.c.name == asked.name)):
            db.execute(insert(model_names).values(id=new_id(), name=asked.name))
        request = training.model_dump(mode="json", exclude={"cases"})
        db.execute(insert(models).values(id=model_id, name=asked.name, cohort_id=cohort.id, request=request))
        _snapshot(db, model_id, cohort, asked.cases)
        tickets = [] if modality.takes_rows else _measure_the_rest(db, model_id, modality, training)
        status = "waiting" if unmeasured(db, model_id) else "queued"
        job = add_job(db, "train", "slow", status, model_id=model_id, idempotency_key=idempotency_key)
    gateway.queues.send([job] if status == "queued" else tickets)
    return job.id


def _earlier_job(db: Connection, key: str, name: str) -> str | None:
    earlier = db.execute(select(jobs.c.id, models.c.name).join(models).where(jobs.c.idempotency_key == key)).first()
    if earlier and earlier.name != name:
        raise WrongCall("This Idempotency-Key was used to train another model.")
    return earlier and str(earlier.id)


def _completed(db: Connection, asked: Training, cohort: AnyRow) -> Training:
    """The request, with what it leaves open taken from the cohort and the name's last version."""
    last = db.execute(
        select(models.c.request, cohorts.c.modality)
        .join(cohorts)
        .where(models.c.name == asked.name, models.c.version > 0)
        .order_by(models.c.version.desc())
    ).first()
    if last and last.modality != cohort.modality:
        raise Conflict(f"{asked.name!r} is a {last.modality} model. Choose another name.")
    before = last.request if last and asked.cases is None else {"options": cohort.options}
    kept = {name: before.get(name) for name in _INHERITED - asked.model_fields_set}
    training = asked.model_copy(update={**kept, "options": before["options"] | asked.options})
    training.id_column = training.id_column or cohort.id_column
    return training


def _snapshot(db: Connection, model_id: str, cohort: AnyRow, case_ids: list[str] | None) -> None:
    query = select(members.c.case_id, members.c.label).where(members.c.cohort_id == cohort.id)
    labels = dict(db.execute(query.order_by(members.c.case_id)).all())
    chosen = list(labels if case_ids is None else dict.fromkeys(case_ids))
    if stranger := next((case_id for case_id in chosen if case_id not in labels), None):
        raise WrongCall(f"The case {stranger} is not in the cohort {cohort.name!r}.")
    for some in chunks(range(len(chosen))):
        rows = [{"model_id": model_id, "case_id": chosen[i], "position": i, "label": labels[chosen[i]]} for i in some]
        db.execute(insert(model_cases), rows)


def _measure_the_rest(db: Connection, model_id: str, modality: Modality, training: Training) -> list[Ticket]:
    options = modality.parse_options(training.options)
    wanted = signature(modality, options)
    in_snapshot = cases.c.id.in_(select(model_cases.c.case_id).where(model_cases.c.model_id == model_id))
    stale = (cases.c.signature != wanted) | (cases.c.status == "failed")
    asked = update(cases).where(in_snapshot, stale).values(signature=wanted, status="queued", problem=None)
    return [ask_to_measure(db, case_id, options, "slow") for case_id in db.scalars(asked.returning(cases.c.id)).all()]
