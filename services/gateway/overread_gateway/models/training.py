"""Ask for training: take a snapshot of the cohort, and have its unmeasured cases measured."""

from sqlalchemy import Connection, insert, select

from overread.errors import WrongCall
from overread.learned.weights import pinned
from overread.modality import find_modality
from overread_client.schemas import Training
from overread_gateway.cohorts.queries import find_cohort
from overread_gateway.context import Context
from overread_gateway.models.snapshots import start_on_snapshot
from overread_gateway.readings.repeats import Once
from overread_runtime.record.database import AnyRow, Conflict
from overread_runtime.record.schema import cohorts, jobs, models, new_id
from overread_runtime.record.versions import add_name

# Forgetting these would change what the model means: a group column would become a variable.
_INHERITED = {"group", "columns", "label_column", "id_column", "positive", "ordered"}
_SETTING_FOLDS = {"by_site", "by_period", "validation", "folds", "repeats"}


def start_training(gateway: Context, asked: Training, once: Once | None) -> str:
    """The id of the job."""
    mark = (once.key + once.digest).hex() if once else None
    with gateway.record.write() as db:
        cohort = find_cohort(db, asked.cohort or asked.name, lock=True)
        if mark and (earlier := _earlier_job(db, mark)):
            return earlier
        training = _completed(db, asked, cohort)
        modality = find_modality(cohort.modality)
        training.options = pinned(modality, training.options)
        options = modality.parse_options(training.options)
        model_id = new_id()
        add_name(db, asked.name)
        request = training.model_dump(mode="json", exclude={"cases"})
        db.execute(insert(models).values(id=model_id, name=asked.name, cohort_id=cohort.id, request=request))
        links = {"model_id": model_id, "idempotency_key": mark}
        job_id, tickets = start_on_snapshot(db, "train", model_id, cohort, asked.cases, options, **links)
    gateway.queues.send(tickets)
    return job_id


def _earlier_job(db: Connection, mark: str) -> str | None:
    """The first half of a mark stands for the key, and the second for the request."""
    key = mark[: len(mark) // 2]
    earlier = db.execute(select(jobs).where(jobs.c.idempotency_key.between(key, f"{key}g"))).first()
    if earlier and earlier.idempotency_key != mark:
        raise WrongCall("This Idempotency-Key was used for another training. Give each request a key of its own.")
    return str(earlier.id) if earlier else None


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
    of_cohort = find_modality(cohort.modality).measuring_options(cohort.options)
    before = last.request if last and asked.cases is None else {"options": of_cohort}
    given = asked.model_fields_set
    inherited = _INHERITED - given | (set() if _SETTING_FOLDS & given else {"by_site", "by_period"})
    kept = {name: before.get(name) for name in inherited}
    training = asked.model_copy(update={**kept, "options": before["options"] | asked.options})
    training.id_column = training.id_column or cohort.id_column
    return training
