"""What the three workers share: take a job from RQ, hold its lease, and commit only if still current."""

import argparse
import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import rq
from redis import Redis, RedisError
from rq.serializers import JSONSerializer
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from overread.errors import OverreadError
from overread.learned import weights
from overread_runtime import artifacts, heartbeats, tracing
from overread_runtime.backends import Backends
from overread_runtime.queues import Queues
from overread_runtime.record import jobs

_RENEW_S = jobs.LEASE_S / 5
_RETRY_S = 2.0
_PROGRESS_S = 0.25

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """What a stage made. `write` runs in the transaction that ends the stage."""

    stored: Sequence[artifacts.Stored] = ()
    write: Callable[[Connection], object] = lambda db: None
    next_stage: str | None = None


Report = Callable[[str, int, int], None]
Handler = Callable[[jobs.Job, Report], Outcome]


class _Superseded(Exception):
    """The job was cancelled, or another attempt has it."""


class Stage:
    def __init__(self, name: str, handler: Handler, backends: Backends, queues: Queues) -> None:
        self._name, self._handler, self._backends, self._queues = name, handler, backends, queues
        self._job: jobs.Job | None = None
        self._reported = 0.0

    def run(self, job_id: str) -> None:
        with self._backends.record.write() as db:
            job = self._job = jobs.claim(db, job_id, self._name)
        if job is None:
            return
        try:
            with tracing.job_step(job):
                self._attempt(job)
        except _Superseded:
            log.info("Job %s is no longer this worker's.", job.id)
        except Exception:
            log.exception("Attempt %d of job %s broke off.", job.attempt, job.id)
            self._job = None
            self._amend(job, due=time.time() + _RETRY_S * job.attempt)
        self._job = None

    def _attempt(self, job: jobs.Job) -> None:
        try:
            outcome = self._handler(job, self._report)
        except OverreadError as error:
            with self._backends.record.write() as db:
                jobs.finish(db, job, "rejected" if error.status == 422 else "failed", error.problem)
        else:
            if not self._commit(job, outcome):
                artifacts.discard(self._backends.store, outcome.stored)
                return
            if outcome.next_stage:
                self._queues.send([jobs.Ticket(job.id, outcome.next_stage, job.lane)])
                return
        if job.reading_id:
            self._queues.announce(job.reading_id)

    def _commit(self, job: jobs.Job, outcome: Outcome) -> bool:
        with self._backends.record.write() as db:
            if outcome.next_stage:
                current = jobs.amend(db, job, stage=outcome.next_stage, status="queued", attempt=0, due=time.time())
            else:
                current = jobs.finish(db, job, "done")
            if current:
                owner = (
                    {"case_id": job.case_id, "revision": job.revision} if job.case_id else {"model_id": job.model_id}
                )
                artifacts.attach(db, outcome.stored, **owner)
                outcome.write(db)
            return current

    def _report(self, step: str, done: int, total: int) -> None:
        if self._job and time.monotonic() - self._reported > _PROGRESS_S:
            self._reported = time.monotonic()
            if not self._amend(self._job, progress={"step": step, "done": done, "total": total}):
                raise _Superseded

    def beat(self, lanes: Sequence[str]) -> None:
        """In a thread of its own, so that a Redis that hangs costs no lease.

        It has its own client too: a connection left in RQ's pool would have too short a timeout for a blocking pop.
        """
        redis = Queues(self._backends.settings.redis_url).redis
        while True:
            heartbeats.beat(redis, self._name, lanes, job.id if (job := self._job) else None)
            time.sleep(_RENEW_S)

    def renew_leases(self) -> None:
        while True:
            time.sleep(_RENEW_S)
            if job := self._job:
                self._amend(job, due=time.time() + jobs.LEASE_S)

    def _amend(self, job: jobs.Job, **values: Any) -> bool:
        """False only if the attempt is known to be over."""
        try:
            with self._backends.record.write() as db:
                return jobs.amend(db, job, **values)
        except SQLAlchemyError:
            log.warning("The record cannot be reached; the lease of job %s may run out.", job.id)
            return True


class _Queue(rq.Queue):
    @classmethod
    def lmove(cls, connection: Redis, queue_key: str, timeout: int | None) -> Any:
        """Pop instead: the record makes RQ's list of taken jobs needless, and fakeredis's BLMOVE does not block."""
        return cls.lpop([queue_key], timeout, connection)


class _Worker(rq.SimpleWorker):
    """Runs one fixed stage, whatever function a message names, and leaves all bookkeeping to the record."""

    stage: Stage
    queue_class = _Queue

    def execute_job(self, job: rq.job.Job, queue: rq.Queue) -> None:
        self._state = "busy"  # so that RQ lets the job finish on SIGTERM
        self.connection.delete(job.key)
        self.stage.run(job.args[0])
        self._state = "idle"

    def subscribe(self) -> None:
        """RQ's remote commands are not used."""


def serve(name: str, make_handler: Callable[[Backends], Handler]) -> None:
    parser = argparse.ArgumentParser(description=f"Overread's {name} worker.")
    parser.add_argument("--lane", choices=["quick", "slow"], action="append", help="default: both, quick first")
    parser.add_argument("--idle-exit", type=int, metavar="SECONDS", help="stop after so long without work")
    arguments = parser.parse_args()
    tracing.start(name)
    backends = Backends()
    weights.keeper = backends.weights
    queues = Queues(backends.settings.redis_url)
    stage = Stage(name, make_handler(backends), backends, queues)
    chosen = arguments.lane or ("quick", "slow")
    threading.Thread(target=stage.renew_leases, daemon=True).start()
    threading.Thread(target=stage.beat, args=[chosen], daemon=True).start()
    lanes = [queues.queue(name, lane).name for lane in chosen]
    try:
        worker = _Worker(lanes, connection=queues.redis, serializer=JSONSerializer)
        worker.stage = stage
        worker.work(logging_level="WARNING", max_idle_time=arguments.idle_exit)
    except RedisError:
        raise SystemExit(f"The {name} worker has lost Redis.") from None
