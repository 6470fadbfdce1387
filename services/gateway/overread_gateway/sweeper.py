"""Keep Redis in step with the record, whatever has died. Several gateways may sweep at once."""

import logging
import time

from redis import RedisError
from sqlalchemy import bindparam, func, select

from overread_gateway.chores import regularly
from overread_runtime.queues import Queues
from overread_runtime.record import Record, jobs, schema

_EVERY_S = 1.0
_IN_TRANSIT_S = 2.0  # a job queued more recently may still be on its way to Redis, or to its claim
_THOROUGH_S = 5.0  # how often a queue that has about the right length is compared id by id
_GRACE_S = jobs.LEASE_S / 2  # for living workers to renew their leases after an outage of the record
_DIED = "lost its worker, which crashed, froze, or was killed as the system does when memory runs out"

_PLACES = (schema.jobs.c.status, schema.jobs.c.stage, schema.jobs.c.lane)
_OVERDUE = (
    select(*_PLACES, func.count())
    .where(schema.jobs.c.status.in_(jobs.UNENDED), schema.jobs.c.due < bindparam("now"))
    .where((schema.jobs.c.status != "queued") | (schema.jobs.c.due < bindparam("before")))
    .group_by(*_PLACES)
)

log = logging.getLogger(__name__)


class Sweeper:
    def __init__(self, record: Record, queues: Queues) -> None:
        self._record, self._queues = record, queues
        self._lenient_until = self._compared = 0.0

    async def serve(self) -> None:
        await regularly(_EVERY_S, "A sweep", self.sweep)

    def sweep(self) -> None:
        try:
            self._sweep()
        except Exception as error:
            if not isinstance(error, RedisError):  # workers may have met the same fault
                self._be_lenient()
            raise

    def _sweep(self) -> None:
        """One query, if nothing is overdue."""
        now = time.time()
        with self._record.read() as db:
            overdue = db.execute(_OVERDUE, {"now": now, "before": now - _IN_TRANSIT_S}).all()
        if time.time() - now > _GRACE_S:  # the record was out of reach, perhaps for everyone
            self._be_lenient()
        statuses = {row.status for row in overdue}
        if "running" in statuses and time.monotonic() > self._lenient_until:
            self._end_leases()
        if "waiting" in statuses:
            self._queues.send(jobs.release_ready(self._record))
        if thorough := time.monotonic() - self._compared > _THOROUGH_S:
            self._compared = time.monotonic()
        for status, stage, lane, count in overdue:
            if status == "queued" and (thorough or self._queues.queue(stage, lane).count < count * 0.9):
                self._refill(stage, lane, now - _IN_TRANSIT_S)

    def _be_lenient(self) -> None:
        self._lenient_until = time.monotonic() + _GRACE_S

    def _end_leases(self) -> None:
        with self._record.write() as db:
            ended = [(job, jobs.set_back(db, job, "worker-died", _DIED)) for job in jobs.expired(db)]
        self._queues.send((ticket for _, ticket in ended if ticket), first=True)
        for job, ticket in ended:
            log.warning("Job %s lost its %s worker.", job.id, job.stage)
            if job.reading_id and not ticket:
                self._queues.announce(job.reading_id)

    def _refill(self, stage: str, lane: str, before: float) -> None:
        sent = self._queues.job_ids(stage, lane)
        with self._record.read() as db:
            lost = [ticket for ticket in jobs.queued_tickets(db, stage, lane, before) if ticket.id not in sent]
        self._queues.send(lost, first=True)
