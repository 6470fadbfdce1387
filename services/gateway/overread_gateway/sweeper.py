"""Keep Redis in step with the record, whatever has died. Several gateways may sweep at once."""

import asyncio
import logging
import time

from redis import RedisError

from overread_runtime.queues import Queues
from overread_runtime.record import Record, jobs

_EVERY_S = 0.2
_IN_TRANSIT_S = 2.0  # a job queued more recently may still be on its way to Redis, or to its claim

log = logging.getLogger(__name__)


def sweep(record: Record, queues: Queues) -> None:
    with record.read() as db:
        expired, ready = jobs.expired(db), jobs.ready_to_train(db)
    if expired or ready:
        with record.write() as db:
            given_up = [job for job in expired if jobs.retry_or_fail(db, job)]
            for job_id in ready:
                jobs.release(db, job_id)
        for job in given_up:
            if job.reading_id:
                queues.announce(job.reading_id)
    before = time.time() - _IN_TRANSIT_S
    with record.read() as db:
        for stage, lane, count in jobs.queued_counts(db, before):
            # A worker takes a message just before it claims the job, so a long queue is often one short.
            # A message that is really lost is then noticed once the others are done.
            waiting = queues.queue(stage, lane).count
            if waiting < count * 0.9:
                sent = queues.job_ids(stage, lane)
                queues.send(t for t in jobs.queued_tickets(db, stage, lane, before) if t.id not in sent)


async def sweep_forever(record: Record, queues: Queues) -> None:
    while True:
        try:
            await asyncio.to_thread(sweep, record, queues)
        except RedisError:
            await asyncio.sleep(_EVERY_S)  # readiness reports it, and the next sweep catches up
        except Exception:
            log.exception("A sweep broke off.")
            await asyncio.sleep(5)
        await asyncio.sleep(_EVERY_S)
