"""Refuse new work while too much is unfinished, so that what has been accepted is done in bounded time."""

import time

from sqlalchemy import func, select

from overread_runtime.outages import Outage
from overread_runtime.record import Record
from overread_runtime.record.jobs import ACTIVE
from overread_runtime.record.schema import jobs

_FRESH_S = 1.0  # other gateways add to the queues too


class QueueFull(Outage):
    code = "queue-full"
    status = 429


class Backlog:
    """Each lane's readings and its other cases are counted apart, so an import cannot shut a clinician out."""

    def __init__(self, record: Record, limit: int) -> None:
        self._record, self._limit = record, limit
        self._counts: dict[tuple[str, bool], tuple[int, float]] = {}  # and when the record was last asked

    def admit(self, lane: str, cases: int = 1, readings: bool = True) -> None:
        """A request is taken whole while there is any room."""
        count, asked = self._counts.get((lane, readings), (self._limit, 0.0))
        if count >= self._limit or time.monotonic() - asked > _FRESH_S:
            kind = jobs.c.reading_id.is_not(None) if readings else jobs.c.reading_id.is_(None)
            query = select(func.count()).where(jobs.c.status.in_(ACTIVE), jobs.c.lane == lane, kind)
            with self._record.read() as db:
                count, asked = db.scalar(query) or 0, time.monotonic()
        if count >= self._limit:
            raise QueueFull(f"{count:,} cases are waiting already, so nothing was stored. Send it again later.")
        self._counts[lane, readings] = count + cases, asked
