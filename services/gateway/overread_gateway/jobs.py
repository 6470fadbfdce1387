"""Jobs and their progress."""

import re
from collections.abc import Sequence

from fastapi import APIRouter
from sqlalchemy import Connection, func, select

from overread.errors import WrongCall
from overread.results import Status
from overread_client.schemas import Job, Page, Retried
from overread_gateway.access import Calling, authorize, reached_jobs
from overread_gateway.context import Context, Gateway
from overread_gateway.paging import Paged
from overread_gateway.paths import Id
from overread_runtime.record import failures
from overread_runtime.record.database import AnyRow, Conflict, NotFound, chunks
from overread_runtime.record.jobs import cancel, unmeasured
from overread_runtime.record.keys import Caller
from overread_runtime.record.schema import cohorts, created, jobs, models, snapshots
from overread_runtime.roles import Action

router = APIRouter(tags=["jobs"], dependencies=[authorize(Action.VIEW_MODELS, minds_reach=True)])

_JOBS = select(jobs, models.c.name, models.c.version, cohorts.c.name.label("cohort")).select_from(
    jobs.outerjoin(models).outerjoin(cohorts)
)


@router.get("/jobs")
def list_jobs(
    gateway: Gateway, caller: Calling, paging: Paged, status: Status | None = None, task: str | None = None
) -> Page[Job]:
    statuses = [status, "waiting"] if status == "queued" else [status]
    with gateway.record.read() as db:
        query = _JOBS.where(jobs.c.status.in_(statuses)) if status else _JOBS
        query = query.where(jobs.c.task == task) if task else query
        return paging.page(
            db, query.where(reached_jobs(caller)), lambda rows: [_screened(caller, _present(db, row)) for row in rows]
        )


@router.get("/jobs/{id}", name="get_job")
def show_job(id: Id, gateway: Gateway, caller: Calling) -> Job:
    return _screened(caller, get_job(id, gateway))


def get_job(id: Id, gateway: Gateway) -> Job:
    with gateway.record.read() as db:
        row = db.execute(_JOBS.where(jobs.c.id == id)).first()
        if row is None:
            raise NotFound(f"There is no job {id}.")
        return _present(db, row)


@router.post("/jobs/{id}/cancel", dependencies=[authorize(Action.TRAIN)])
def cancel_job(id: Id, gateway: Gateway) -> Job:
    """Stop a training or an evaluation. It ends as `failed`, with the problem `cancelled`."""
    if get_job(id, gateway).task not in ("train", "evaluate"):
        raise WrongCall("Only a training or an evaluation can be cancelled.")
    with gateway.record.write() as db:
        if not cancel(db, id):
            raise Conflict("The job has ended already.")
    return get_job(id, gateway)


def _screened(caller: Caller, job: Job) -> Job:
    """Without its comparisons with other models that the caller does not reach."""
    if tested := job.evaluation:
        tested.comparisons = [
            each for each in tested.comparisons if caller.reaches_model(each.name) or not re.search(r"@\d+$", each.name)
        ]
    return job


@router.post("/jobs/retry", dependencies=[authorize(Action.ADMINISTER)])
def retry_failed_jobs(gateway: Gateway) -> Retried:
    """Retry every failed job, but for cancelled ones and those whose reading has been reviewed."""
    with gateway.record.read() as db:
        failed = [job for job in failures.retryable(db) if not job.problem["type"].endswith(":cancelled")]
    return Retried(jobs=[job_id for some in chunks(failed) for job_id in _retry(gateway, some)])


@router.post("/jobs/{id}/retry", dependencies=[authorize(Action.ADMINISTER)])
def retry_job(id: Id, gateway: Gateway) -> Job:
    """Give a failed job all its tries again. Its reading keeps its id, and waits once more."""
    if (status := get_job(id, gateway).status) != "failed":
        raise Conflict(f"Only a failed job can be retried, and this one is {status}.")
    with gateway.record.read() as db:
        failed = failures.retryable(db, id)
    if not failed:
        raise Conflict("Its reading has been reviewed. Read the case again instead.")
    _retry(gateway, failed)
    return get_job(id, gateway)


def _retry(gateway: Context, failed: Sequence[AnyRow]) -> list[str]:
    with gateway.record.write() as db:
        retried = [(job, ticket) for job in failed if (ticket := failures.retry(db, job))]
    gateway.queues.send(ticket for job, ticket in retried if not job.snapshot_id)  # those wait for their cases
    return [job.id for job, _ in retried]


def _present(db: Connection, row: AnyRow) -> Job:
    progress, status = row.progress, row.status
    if status == "waiting":
        total = db.scalar(select(func.count()).where(snapshots.c.snapshot_id == row.snapshot_id)) or 0
        done = max(0, total - unmeasured(db, row.snapshot_id))
        progress, status = {"step": "measuring", "done": done, "total": total}, "queued"
    elif status == "done" and progress:
        progress["done"] = progress["total"]
    return Job(
        id=row.id,
        task=row.task,
        evaluation=row.result,
        stage=row.stage,
        status=status,
        progress=progress,
        attempts=row.attempt,
        case=row.case_id,
        reading=row.reading_id,
        model=f"{row.name}@{row.version}" if row.version else None,
        name=row.name,
        cohort=row.cohort,
        problem=row.problem,
        created=created(row.id),
    )
