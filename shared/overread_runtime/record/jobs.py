"""The life of a job. The record decides who may work on it; Redis only carries the news."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, and_, bindparam, func, insert, literal, select, update

from overread.results import Problem
from overread_runtime import tracing
from overread_runtime.record.database import AnyRow, Record
from overread_runtime.record.deliveries import FINISHED, add_deliveries
from overread_runtime.record.schema import cases, jobs, new_id, readings, snapshots
from overread_runtime.record.worklist import state_of

LEASE_S = 8.0
MAX_SETBACKS = 5
ACTIVE = ("queued", "running")
UNENDED = (*ACTIVE, "waiting")

Job = AnyRow

# Built once, since a bulk import runs them for every case. What they set comes with their parameters.
_INSERT = insert(jobs)
_CLAIM = (
    update(jobs)
    .where(jobs.c.id.in_(bindparam("ids", expanding=True)), jobs.c.stage == bindparam("at"))
    .where(jobs.c.status == "queued", jobs.c.setbacks <= bindparam("most_setbacks"))
    .values(status="running", attempt=jobs.c.attempt + 1, due=bindparam("until"))
    .returning(jobs)
)
_CURRENT = update(jobs).where(
    jobs.c.id == bindparam("job"),
    jobs.c.stage == bindparam("at"),
    jobs.c.attempt == bindparam("number"),
    jobs.c.status == "running",
)
_ITS_CASE = update(cases).where(cases.c.id == bindparam("case"), cases.c.revision == bindparam("at"))
_ITS_READING = update(readings).where(readings.c.id == bindparam("reading"))


class Ticket(NamedTuple):
    """All that a queue carries."""

    id: str
    stage: str
    lane: str


def ticket_of(job: Job) -> Ticket:
    return Ticket(job.id, job.stage, job.lane)


def add_job(db: Connection, task: str, lane: str, status: str = "queued", stage: str = "", **links: Any) -> Ticket:
    ticket = Ticket(new_id(), stage or ("preprocess" if task == "measure" else "train"), lane)
    links["trace"] = tracing.hand_over("queue", job=ticket.id, reading=links.get("reading_id"), task=task, lane=lane)
    db.execute(_INSERT, {**ticket._asdict(), "task": task, "status": status, "due": time.time(), **links})
    return ticket


def claim(db: Connection, job_ids: Sequence[str], stage: str) -> list[Job]:
    """Start new attempts, unless a job has moved on or another worker has it.

    One that has had a setback is only claimed alone, so that it takes no other down with it again.
    """
    asked = {"ids": job_ids, "at": stage, "most_setbacks": MAX_SETBACKS * (len(job_ids) == 1)}
    claimed = sorted(db.execute(_CLAIM, {**asked, "until": time.time() + LEASE_S}), key=lambda job: job.id)
    if stage == "preprocess":
        for job in claimed:
            tell_owners(db, job, status="running")
    return claimed


def amend(db: Connection, job: Job, **values: Any) -> bool:
    """Change a job if this attempt is still its current one."""
    return bool(db.execute(_CURRENT, {"job": job.id, "at": job.stage, "number": job.attempt, **values}).rowcount)


def requeue(db: Connection, job: Job, **values: Any) -> bool:
    return amend(db, job, **{"status": "queued", "due": time.time(), **values})


def set_back(db: Connection, job: Job, code: str, cause: str, tries: int = MAX_SETBACKS) -> Ticket | None:
    """Count an attempt that broke off, perhaps for its input, and queue the job again. None if it ends instead.

    After a second, a case leaves the quick lane, where it would hold up those that people wait for.
    """
    if (setbacks := job.setbacks + 1) < tries:
        lane = "slow" if job.case_id and setbacks > 1 else job.lane
        return Ticket(job.id, job.stage, lane) if requeue(db, job, setbacks=setbacks, lane=lane) else None
    detail = f"The {job.stage} step {cause}. It was tried {setbacks} times. The log tells more under job {job.id}."
    finish(db, job, "failed", Problem.of(code, detail, 500))
    return None


def finish(db: Connection, job: Job, status: str, problem: Problem | None = None) -> bool:
    """End a job, and with it its case's measuring and its reading."""
    ending = {"status": status, "problem": problem and problem.model_dump()}
    if not amend(db, job, **ending):
        return False
    tell_owners(db, job, **ending)
    if job.reading_id:
        add_deliveries(db, FINISHED, [job.reading_id])
    return True


def tell_owners(db: Connection, job: Job, **values: Any) -> None:
    if job.case_id:
        update_case(db, job, **values)
    if job.reading_id:
        db.execute(_ITS_READING, {"reading": job.reading_id, **values, "state": state_of(values["status"])})


def update_case(db: Connection, job: Job, **values: Any) -> None:
    """Unless its annotations have been revised since the job was asked for."""
    db.execute(_ITS_CASE, {"case": job.case_id, "at": job.revision, **values})


def cancel(db: Connection, job_id: str) -> bool:
    """End a job that has not ended. Its worker stops at its next word of progress, and could not commit anyway."""
    problem = Problem.of("cancelled", "The job was cancelled.", 409).model_dump()
    unended = (jobs.c.id == job_id, jobs.c.status.in_(UNENDED))
    return bool(db.execute(update(jobs).where(*unended).values(status="failed", problem=problem)).rowcount)


def expired(db: Connection) -> Sequence[Job]:
    """The running jobs whose lease has ended, locked. One that its worker is just committing is left out."""
    over = (jobs.c.status == "running", jobs.c.due < time.time())
    return db.execute(select(jobs).where(*over).order_by(jobs.c.id).with_for_update(skip_locked=True)).all()


def leases(db: Connection, stage: str, lanes: Sequence[str]) -> set[tuple[str, float]]:
    running = (jobs.c.status == "running", jobs.c.stage == stage, jobs.c.lane.in_(lanes))
    return {(job.id, job.due) for job in db.execute(select(jobs.c.id, jobs.c.due).where(*running))}


def _measuring(snapshot_id: Any) -> Select[int]:
    its = jobs.alias()
    linked = and_(snapshots.c.case_id == its.c.case_id, snapshots.c.snapshot_id == snapshot_id)
    among = select(snapshots).where(linked).correlate_except(snapshots).exists()
    return select(literal(1)).select_from(its).where(its.c.status.in_(ACTIVE), among)


_READY = select(jobs.c.id).where(jobs.c.status == "waiting", ~_measuring(jobs.c.snapshot_id).exists())


def unmeasured(db: Connection, snapshot_id: str) -> int:
    """How many of a snapshot's cases are still being measured."""
    return db.scalar(_measuring(snapshot_id).with_only_columns(func.count())) or 0


def release_ready(record: Record) -> list[Ticket]:
    """Queue the jobs that were waiting for cases which are now all measured."""
    with record.read() as db:
        ready = db.scalars(_READY).all()
    if not ready:
        return []
    with record.write() as db:
        waiting = update(jobs).where(jobs.c.id.in_(ready), jobs.c.status == "waiting")
        return sorted(map(ticket_of, db.execute(waiting.values(status="queued", due=time.time()).returning(jobs))))


def queued_tickets(db: Connection, stage: str, lane: str, before: float) -> list[Ticket]:
    old = (jobs.c.status == "queued", jobs.c.due < before, jobs.c.stage == stage, jobs.c.lane == lane)
    return [Ticket(job_id, stage, lane) for job_id in db.scalars(select(jobs.c.id).where(*old).order_by(jobs.c.id))]
