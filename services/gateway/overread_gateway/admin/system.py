"""Services, queues and workers."""

from importlib.metadata import version
from itertools import product

from fastapi import APIRouter
from sqlalchemy import func, select

from overread_client.administration import Queue, System
from overread_gateway.access import authorize
from overread_gateway.context import Gateway
from overread_gateway.health import answering
from overread_runtime.heartbeats import living_workers
from overread_runtime.record.jobs import ACTIVE
from overread_runtime.record.schema import created, jobs
from overread_runtime.roles import Action

router = APIRouter(tags=["admin"], dependencies=[authorize(Action.ADMINISTER)])

_QUEUES = tuple(product(("preprocess", "features", "train"), ("quick", "slow")))
_RELEASE = version("overread")


@router.get("/system")
def get_system(gateway: Gateway) -> System:
    """Queues are counted in the record. A worker is listed while it has been heard from in the last ten seconds."""
    places = (jobs.c.stage, jobs.c.lane, jobs.c.status)
    query = select(*places, func.count(), func.min(jobs.c.id)).where(jobs.c.status.in_(ACTIVE)).group_by(*places)
    with gateway.record.read() as db:
        found = {tuple(row[:3]): tuple(row[3:]) for row in db.execute(query)}
    queues = []
    for stage, lane in _QUEUES:
        (queued, first), (running, _) = (found.get((stage, lane, status), (0, None)) for status in ACTIVE)
        queues.append(
            Queue(stage=stage, lane=lane, queued=queued, running=running, oldest=created(str(first)) if first else None)
        )
    services = answering(gateway)
    workers = living_workers(gateway.queues.redis) if services["redis"] else []
    return System(version=_RELEASE, services=services, queues=queues, workers=workers)
