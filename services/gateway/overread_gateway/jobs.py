"""Jobs and their progress."""

from fastapi import APIRouter
from sqlalchemy import Connection, func, select

from overread.results import Status
from overread_client.schemas import Job, Page
from overread_gateway.context import Gateway
from overread_gateway.door import authorize
from overread_gateway.paging import Paged
from overread_gateway.paths import Id
from overread_runtime.record.database import AnyRow, NotFound
from overread_runtime.record.jobs import unmeasured
from overread_runtime.record.schema import created, jobs, models, snapshots
from overread_runtime.roles import Action

router = APIRouter(tags=["jobs"], dependencies=[authorize(Action.VIEW_MODELS)])

_JOBS = select(jobs, models.c.name, models.c.version).outerjoin(models)


@router.get("/jobs")
def list_jobs(gateway: Gateway, paging: Paged, status: Status | None = None) -> Page[Job]:
    statuses = [status, "waiting"] if status == "queued" else [status]
    with gateway.record.read() as db:
        query = _JOBS.where(jobs.c.status.in_(statuses)) if status else _JOBS
        return paging.page(db, query, lambda rows: [_present(db, row) for row in rows])


@router.get("/jobs/{id}")
def get_job(id: Id, gateway: Gateway) -> Job:
    with gateway.record.read() as db:
        row = db.execute(_JOBS.where(jobs.c.id == id)).first()
        if row is None:
            raise NotFound(f"There is no job {id}.")
        return _present(db, row)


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
        model=f"{row.name}@{row.version}" if row.version else None,
        problem=row.problem,
        created=created(row.id),
    )
