"""Give failed work another go."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection, delete, select, update

from overread_runtime.record.database import AnyRow
from overread_runtime.record.jobs import Job, Ticket, add_job, tell_owners
from overread_runtime.record.schema import artifacts, jobs, readings

_REMADE = ("prepared", "block")


def retryable(db: Connection, job_id: str | None = None) -> Sequence[Job]:
    """The failed jobs, or one of them, but for those whose reading a person has since reviewed."""
    reviewed = select(readings).where(readings.c.id == jobs.c.reading_id, readings.c.review.is_not(None)).exists()
    query = select(jobs).where(jobs.c.status == "failed", ~reviewed).order_by(jobs.c.id)
    return db.execute(query.where(jobs.c.id == job_id) if job_id else query).all()


def retry(db: Connection, job: Job) -> Ticket | None:
    """With all its tries again. None if someone else was quicker."""
    ticket = Ticket(job.id, "preprocess" if job.case_id else job.stage, job.lane)
    status = "waiting" if job.snapshot_id else "queued"
    anew = {"stage": ticket.stage, "status": status, "setbacks": 0, "due": time.time(), "problem": None}
    if not db.execute(update(jobs).where(jobs.c.id == job.id, jobs.c.status == "failed").values(anew)).rowcount:
        return None
    tell_owners(db, job, status="queued", problem=None)
    return ticket


def forget(db: Connection, damaged: AnyRow) -> bool:
    """Drop a damaged artifact if it can be measured again from its case's uploads."""
    uploads = select(artifacts.c.id).where(artifacts.c.case_id == damaged.case_id, artifacts.c.kind == "upload")
    if damaged.kind not in _REMADE or db.scalar(uploads.limit(1)) is None:
        return False
    db.execute(delete(artifacts).where(artifacts.c.id == damaged.id))
    return True


def measure_again(db: Connection, artifact: AnyRow) -> list[Ticket]:
    """Have an artifact's case measured in each way that it has been. What is still cached is skipped."""
    case = {"case_id": artifact.case_id, "revision": artifact.revision}
    asked = db.scalars(select(jobs.c.options).filter_by(**case).order_by(jobs.c.id))
    ways = {str(options): options for options in asked}
    return [add_job(db, "measure", "slow", options=options, **case) for options in ways.values()]
