"""Attempts at jobs: hold their leases, run the handler, and commit only those that are still current."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from sqlalchemy import Connection, select
from sqlalchemy.exc import SQLAlchemyError

from overread.errors import OverreadError
from overread_runtime import artifacts, tracing
from overread_runtime.backends import Backends
from overread_runtime.outages import Outage, as_outage, is_out_of_memory
from overread_runtime.queues import Queues
from overread_runtime.record import failures, jobs, schema
from overread_runtime.record.database import AnyRow
from overread_runtime.record.jobs import Job, Ticket
from overread_runtime.watchdog import Watchdog

T = TypeVar("T")

BATCH_S = 0.5  # jobs that are quicker than this share their transactions
_PAUSE_S = 1.0  # during an outage
_PROGRESS_S = 0.25
_COSTLY_TRIES = 2  # for an input that hangs or takes all memory

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """What a stage made. `write` runs in the transaction that ends the stage."""

    stored: Sequence[artifacts.Stored] = ()
    write: Callable[[Connection], object] = lambda db: None
    next_stage: str | None = None


Report = Callable[[str, int, int], None]
Handler = Callable[[Job, Report], Outcome]


@dataclass
class _News:
    """What Redis is told once a transaction is committed."""

    first: list[Ticket] = field(default_factory=list)
    last: list[Ticket] = field(default_factory=list)
    finished: list[Job] = field(default_factory=list)
    unowned: list[artifacts.Stored | AnyRow] = field(default_factory=list)


_Ending = Callable[[Connection, _News], object]


class _Superseded(Exception):
    """The job was cancelled, or another attempt has it."""


class Stage:
    """`stopping` makes it hand back what it has not begun."""

    def __init__(self, name: str, handler: Handler, backends: Backends, queues: Queues, memory_mb: int) -> None:
        self._name, self._handler, self._backends, self._queues = name, handler, backends, queues
        self._memory_mb = memory_mb
        self._held: Sequence[Job] = ()
        self._reported = 0.0
        self._in_outage = False
        self.job: Job | None = None
        self.stopping = False
        self.watchdog = Watchdog(self._give_up_hung)

    def run(self, tickets: Sequence[Ticket]) -> None:
        if self.stopping:
            return self._queues.send(tickets, first=True)
        held = self._held = self._write(lambda db: jobs.claim(db, [ticket.id for ticket in tickets], self._name))
        self._in_outage = False
        try:
            self._work()
        except SystemExit:
            if self.stopping:  # by a second signal, and not by the handler
                self._abandon({})
            raise
        finally:
            self._held = ()
        if self._in_outage and not self.stopping:
            time.sleep(_PAUSE_S)
        claimed = {job.id for job in held}
        for ticket in tickets if len(tickets) > 1 else ():
            if ticket.id not in claimed:
                self.run([ticket])
        return None

    def _work(self) -> None:
        endings: list[tuple[Job, _Ending]] = []
        until = time.monotonic() + 2 * BATCH_S
        try:
            with self._backends.store.batch():
                for job in self._held:
                    enough = endings and (self.stopping or self._in_outage or time.monotonic() > until)
                    endings.append((job, partial(_hand_back, job) if enough else self._attempt(job)))
        except Outage as outage:
            endings = [(job, self._ending_of(job, outage)) for job in self._held]
        self._commit(endings)

    def _attempt(self, job: Job) -> _Ending:
        self.job = job
        self.watchdog.allow(self._limit_s(job))
        with tracing.job_step(job):
            try:
                outcome = self._handler(job, self._report)
            except Exception as error:
                return self._ending_of(job, error)
            finally:
                self.watchdog.allow(None)
                self.job = None
            tracing.note(outcome=None if outcome.next_stage else "done")
            return partial(_advance, job, outcome, time.time())

    def _ending_of(self, job: Job, error: Exception) -> _Ending:
        tracing.note(**_in_a_trace(error))
        if is_out_of_memory(error):
            error.__traceback__ = error.__cause__ = error.__context__ = None  # its frames hold the memory
            log.error("Job %s ran out of memory.", job.id)
            self.stopping = True  # any thread or library may have been refused memory meanwhile
            cause = f"needed more than the {self._memory_mb:,} MiB of OVERREAD_WORKER_MEMORY_MB"
            return partial(_set_back, job, "out-of-memory", cause, _COSTLY_TRIES)
        if outage := as_outage(error):
            log.warning("Job %s waits. %s", job.id, outage)
            self._in_outage = True
            return partial(_hand_back, job, first=False)
        match error:
            case _Superseded():
                return lambda db, news: None
            case artifacts.Damaged():
                log.error("Job %s found artifact %s damaged.", job.id, error.artifact.id)
                return partial(_mend, job, error)
            case OverreadError():
                return partial(_refuse, job, error)
        log.error("Attempt %d of job %s broke off.", job.attempt, job.id, exc_info=error)
        return partial(_set_back, job, "failed", f"broke off with {type(error).__name__}", jobs.MAX_SETBACKS)

    def _commit(self, endings: Sequence[tuple[Job, _Ending]]) -> None:
        try:
            self._tell(self._write(partial(_end, [ending for _, ending in endings])))
        except Exception as error:
            if len(endings) > 1:
                for each in endings:
                    self._commit([each])
            else:
                self._tell(self._write(partial(_end, [self._ending_of(endings[0][0], error)])))

    def _tell(self, news: _News) -> None:
        self._queues.send(news.first, first=True)
        self._queues.send(news.last)
        for job in news.finished:
            if job.reading_id:
                self._queues.announce(job.reading_id)
        artifacts.discard(self._backends.store, news.unowned)
        if any(job.case_id and job.lane == "slow" for job in news.finished):
            with suppress(SQLAlchemyError):  # the sweeper would, a little later
                self._queues.send(jobs.release_ready(self._backends.record))

    def _write(self, work: Callable[[Connection], T]) -> T:
        """Outlast an outage of the record, so that an hour's training is not thrown away."""
        while True:
            try:
                with self._backends.record.write() as db:
                    return work(db)
            except (SQLAlchemyError, Outage) as error:
                if not (outage := as_outage(error)):
                    raise
                log.warning("The %s worker waits. %s", self._name, outage)
                time.sleep(_PAUSE_S)

    def _limit_s(self, job: Job) -> float:
        settings = self._backends.settings
        if not job.case_id:
            return settings.training_limit_s
        return min(settings.quick_limit_s, settings.job_limit_s) if job.lane == "quick" else settings.job_limit_s

    def _give_up_hung(self) -> None:
        """In the watchdog's thread."""
        if not (job := self.job):
            return
        log.error("Job %s took more than %g s, so its worker ends.", job.id, self._limit_s(job))
        if job.case_id and job.lane == "quick":  # it may just be large, and must not hold up others again
            self._abandon({job.id: partial(_hand_back, job, lane="slow")})
        else:
            setting = "OVERREAD_JOB_LIMIT_S" if job.case_id else "OVERREAD_TRAINING_LIMIT_S"
            cause = f"made no progress in the {self._limit_s(job):g} s of {setting}"
            self._abandon({job.id: partial(_set_back, job, "timed-out", cause, _COSTLY_TRIES)})

    def _abandon(self, blamed: dict[str, _Ending]) -> None:
        """Spare the jobs in hand the wait for their leases' end."""
        with suppress(SQLAlchemyError):
            with self._backends.record.write() as db:
                news = _end([blamed.get(job.id) or partial(_hand_back, job) for job in self._held], db)
            self._tell(news)

    def _report(self, step: str, done: int, total: int) -> None:
        if (job := self.job) and time.monotonic() - self._reported > _PROGRESS_S:
            self._reported = time.monotonic()
            self.watchdog.allow(self._limit_s(job))
            with suppress(SQLAlchemyError), self._backends.record.write() as db:
                if not jobs.amend(db, job, progress={"step": step, "done": done, "total": total}):
                    raise _Superseded

    def renew_leases(self) -> None:
        if held := self._held:
            try:
                with self._backends.record.write() as db:
                    for job in held:
                        jobs.amend(db, job, due=time.time() + jobs.LEASE_S)
            except SQLAlchemyError:
                log.warning("The record cannot be reached; the lease of job %s may run out.", held[0].id)


def _in_a_trace(error: Exception) -> dict[str, str]:
    if not isinstance(error, OverreadError):
        return {"error": type(error).__qualname__}
    if error.status == 422:
        return {"outcome": "rejected", "problem": error.code}
    return {"problem": error.code, "error": error.code}


def _end(endings: Sequence[_Ending], db: Connection) -> _News:
    news = _News()
    for ending in endings:
        ending(db, news)
    return news


def _advance(job: Job, outcome: Outcome, made: float, db: Connection, news: _News) -> None:
    if outcome.stored and time.time() - made > artifacts.UNOWNED_S / 2:  # after a long outage they may be gone
        _hand_back(job, db, news)
        return
    owner = {"case_id": job.case_id, "revision": job.revision} if job.case_id else {"model_id": job.model_id}
    if outcome.next_stage:
        if current := jobs.requeue(db, job, stage=outcome.next_stage, attempt=0):
            news.last.append(Ticket(job.id, outcome.next_stage, job.lane))
    elif current := jobs.finish(db, job, "done"):
        news.finished.append(job)
    if current:
        artifacts.attach(db, outcome.stored, **owner)
        outcome.write(db)
    else:  # perhaps by this very outcome, if the connection broke as it was being committed
        owned = set(db.scalars(select(schema.artifacts.c.location).filter_by(**owner)))
        news.unowned += [stored for stored in outcome.stored if stored.location not in owned]


def _hand_back(job: Job, db: Connection, news: _News, first: bool = True, lane: str = "") -> None:
    if jobs.requeue(db, job, lane=lane or job.lane):
        (news.first if first else news.last).append(Ticket(job.id, job.stage, lane or job.lane))


def _refuse(job: Job, error: OverreadError, db: Connection, news: _News) -> None:
    if jobs.finish(db, job, "rejected" if error.status == 422 else "failed", error.problem):
        news.finished.append(job)


def _set_back(job: Job, code: str, cause: str, tries: int, db: Connection, news: _News) -> None:
    """No ticket is sent: the sweeper's few seconds are the pause before the next try."""
    if not jobs.set_back(db, job, code, cause, tries):
        news.finished.append(job)


def _mend(job: Job, error: artifacts.Damaged, db: Connection, news: _News) -> None:
    """What was measured from an upload is measured again."""
    if job.setbacks + 1 >= jobs.MAX_SETBACKS or not failures.forget(db, error.artifact):
        return _refuse(job, error, db, news)
    news.unowned.append(error.artifact)
    if not job.case_id:
        news.first += failures.measure_again(db, error.artifact)
        jobs.requeue(db, job, status="waiting", setbacks=job.setbacks + 1)
    elif jobs.requeue(db, job, stage="preprocess", setbacks=job.setbacks + 1):
        news.first.append(Ticket(job.id, "preprocess", job.lane))
    return None
