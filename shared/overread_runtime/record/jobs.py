"""The life of a job. The record decides who may work on it; Redis only carries the news."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, func, insert, select, update

from overread.results import Problem
from overread_runtime import tracing
from overread_runtime.record.database import AnyRow
from overread_runtime.record.deliveries import FINISHED, add_deliveries
from overread_runtime.record.schema import cases, jobs, new_id, readings, snapshots
from overread_runtime.record.worklist import state_of

LEASE_S = 10.0
MAX_ATTEMPTS = 5
ACTIVE = ("queued", "running")

Job = AnyRow


class Ticket(NamedTuple):
    """All that a queue carries."""

    id: str
    stage: str
    lane: str


def add_job(db: Connection, task: str, lane: str, status: str = "queued", stage: str = "", **links: Any) -> Ticket:
    ticket = Ticket(new_id(), stage or ("preprocess" if task == "measure" else "train"), lane)
    links["trace"] = tracing.hand_over("queue", job=ticket.id, reading=links.get("reading_id"), task=task, lane=lane)
    db.execute(insert(jobs), {**ticket._asdict(), "task": task, "status": status, "due": time.time(), **links})
    return ticket


def claim(db: Connection, job_id: str, stage: str) -> Job | None:
    """Start a new attempt, unless the job has moved on or another worker has it."""
    job = db.execute(
        update(jobs)
        .where(jobs.c.id == job_id, jobs.c.stage == stage, jobs.c.status == "queued")
        .values(status="running", attempt=jobs.c.attempt + 1, due=time.time() + LEASE_S)
        .returning(jobs)
    ).first()
    if job and stage == "preprocess":
        _tell_owners(db, job, status="running")
    return job


def _current(job: Job) -> ColumnElement[bool]:
    same = (jobs.c.id == job.id, jobs.c.stage == job.stage, jobs.c.attempt == job.attempt)
    return and_(*same, jobs.c.status == "running")


def amend(db: Connection, job: Job, **values: Any) -> bool:
    """Change a job if this attempt is still its current one."""
    return bool(db.execute(update(jobs).where(_current(job)).values(**values)).rowcount)


def finish(db: Connection, job: Job, status: str, problem: Problem | None = None) -> bool:
    """End a job, and with it its case's measuring and its reading."""
    ending = {"status": status, "problem": problem and problem.model_dump()}
    if not amend(db, job, **ending):
        return False
    _tell_owners(db, job, **ending)
    code = problem.type.rpartition(":")[2] if problem else None
    tracing.note(outcome=status, problem=code, error=code if status == "failed" else None)
    if job.reading_id:
        add_deliveries(db, FINISHED, [job.reading_id])
    return True


def _tell_owners(db: Connection, job: Job, **values: Any) -> None:
    if job.case_id:
        update_case(db, job, **values)
    if job.reading_id:
        db.execute(
            update(readings).where(readings.c.id == job.reading_id).values(**values, state=state_of(values["status"]))
        )


def update_case(db: Connection, job: Job, **values: Any) -> None:
    """Unless its annotations have been revised since the job was asked for."""
    db.execute(update(cases).where(cases.c.id == job.case_id, cases.c.revision == job.revision).values(**values))


def cancel(db: Connection, job_id: str) -> bool:
    """End a job that has not ended. Its worker stops at its next word of progress, and could not commit anyway."""
    problem = Problem.of("cancelled", "The job was cancelled.", 409).model_dump()
    unended = (jobs.c.id == job_id, jobs.c.status.in_((*ACTIVE, "waiting")))
    return bool(db.execute(update(jobs).where(*unended).values(status="failed", problem=problem)).rowcount)


def expired(db: Connection) -> Sequence[Job]:
    return db.execute(select(jobs).where(jobs.c.status == "running", jobs.c.due < time.time())).all()


def retry_or_fail(db: Connection, job: Job) -> bool:
    """Queue an expired job again. True if it has used up its attempts instead."""
    if job.attempt < MAX_ATTEMPTS:
        unrenewed = jobs.c.due == job.due
        db.execute(update(jobs).where(_current(job), unrenewed).values(status="queued", due=0))
        return False
    detail = f"The {job.stage} step broke off {job.attempt} times. The log tells more under job {job.id}."
    return finish(db, job, "failed", Problem.of("failed", detail, 500))


def unmeasured(db: Connection, snapshot_id: str) -> int:
    """How many of a snapshot's cases are still being measured."""
    linked = and_(snapshots.c.case_id == jobs.c.case_id, snapshots.c.snapshot_id == snapshot_id)
    among = select(snapshots).where(linked).exists()
    return db.scalar(select(func.count()).select_from(jobs).where(jobs.c.status.in_(ACTIVE), among)) or 0


def ready_to_train(db: Connection) -> list[str]:
    waiting = db.execute(select(jobs.c.id, jobs.c.snapshot_id).where(jobs.c.status == "waiting")).all()
    return [job.id for job in waiting if not unmeasured(db, job.snapshot_id)]


def release(db: Connection, job_id: str) -> None:
    db.execute(update(jobs).where(jobs.c.id == job_id, jobs.c.status == "waiting").values(status="queued", due=0))


def queued_counts(db: Connection, before: float) -> Sequence[AnyRow]:
    """(stage, lane, count) of the jobs that have been queued since `before`."""
    old = (jobs.c.status == "queued", jobs.c.due < before)
    lanes = (jobs.c.stage, jobs.c.lane)
    return db.execute(select(*lanes, func.count()).where(*old).group_by(*lanes)).all()


def queued_tickets(db: Connection, stage: str, lane: str, before: float) -> list[Ticket]:
    old = (jobs.c.status == "queued", jobs.c.due < before, jobs.c.stage == stage, jobs.c.lane == lane)
    return [Ticket(job_id, stage, lane) for job_id in db.scalars(select(jobs.c.id).where(*old).order_by(jobs.c.id))]
