"""How much work waits, runs and has failed. No query touches what was done long ago."""

import time
from collections.abc import Sequence
from itertools import product

from sqlalchemy import Connection, func, select

from overread_client.administration import Backlog, Queue
from overread_runtime.record.database import AnyRow
from overread_runtime.record.jobs import ACTIVE
from overread_runtime.record.schema import created, deliveries, destinations, first_id_at, jobs, models, readings

QUEUES = tuple(product(("preprocess", "features", "train"), ("quick", "slow")))

_DAY_S = 24 * 3600
_RECENT_S = 600
_MOST_RECENT = 20_000


def queues(db: Connection) -> list[Queue]:
    places = (jobs.c.stage, jobs.c.lane, jobs.c.status)
    query = select(*places, func.count(), func.min(jobs.c.id)).where(jobs.c.status.in_(ACTIVE)).group_by(*places)
    found = {tuple(row[:3]): tuple(row[3:]) for row in db.execute(query)}
    # A job's `due` is left at the end of its last lease.
    failed = (jobs.c.status == "failed", jobs.c.due > time.time() - _DAY_S)
    uncancelled = ~func.coalesce(jobs.c.problem["type"].as_string(), "").endswith(":cancelled")
    query = select(*places[:2], func.count()).where(*failed, uncancelled).group_by(*places[:2])  # type: ignore[assignment]
    failures = {tuple(row[:2]): row[2] for row in db.execute(query)}
    result = []
    for stage, lane in QUEUES:
        (queued, first), (running, _) = (found.get((stage, lane, status), (0, None)) for status in ACTIVE)
        counted = {"queued": queued, "running": running, "failed": failures.get((stage, lane), 0)}
        result.append(Queue(stage=stage, lane=lane, oldest=created(str(first)) if first else None, **counted))
    return result


def backlogs(db: Connection) -> list[Backlog]:
    result = []
    for each in db.execute(select(destinations).order_by(destinations.c.name)).all():
        its = select(func.count(), func.min(deliveries.c.id)).where(deliveries.c.destination_id == each.id)
        pending, first = db.execute(its.where(deliveries.c.status == "pending")).one()
        failed = db.scalar(its.where(deliveries.c.status == "failed", deliveries.c.due > time.time() - _DAY_S))
        state = "paused" if each.paused else "failing" if each.failures else "well"
        counted = {"pending": pending, "failed": failed, "oldest": created(first) if first else None}
        result.append(Backlog(destination=each.name, kind=each.kind, state=state, **counted))
    return result


def recent_readings(db: Connection) -> Sequence[AnyRow]:
    """(model's name, state, count) of the latest readings of the last ten minutes."""
    since = first_id_at(time.time() - _RECENT_S)
    recent = select(readings.c.model_id, readings.c.state).where(readings.c.id > since)
    latest = recent.order_by(readings.c.id.desc()).limit(_MOST_RECENT).subquery()
    kinds = (models.c.name, latest.c.state)
    query = select(*kinds, func.count()).join_from(latest, models, models.c.id == latest.c.model_id)
    return db.execute(query.group_by(*kinds)).all()
