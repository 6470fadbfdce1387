"""Liveness and readiness."""

import logging
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request

from overread_gateway.chores import regularly
from overread_runtime.checkup import Checkup

_WATCH_S = 5

log = logging.getLogger(__name__)
router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The gateway is running."""
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"description": "Work cannot be done."}})
def ready(
    request: Request,
    workers: Annotated[bool, Query(description="False asks only whether cases can be taken in.")] = True,
) -> dict[str, str]:
    """The record, the store, Redis and classify answer, and no queue lacks a worker that it needs."""
    system = request.app.state.checkup(vital=True)
    down = [name for name, answers in system.services.items() if not answers]
    stalled = [queue.name for queue in system.queues if queue.stalled and workers]
    faults = [
        f"{what}: {', '.join(names)}." for what, names in (("Not answering", down), ("No worker", stalled)) if names
    ]
    if faults:
        raise HTTPException(503, " ".join(faults))
    return {"status": "ok"}


async def watch_forever(checkup: Checkup) -> None:
    """Keep the checkup's clock true while nobody asks, and log what changes."""
    known: set[str] = set()

    def look() -> None:
        nonlocal known
        system = checkup(vital=True)
        faulty = {name for name, up in system.services.items() if not up} | {q.name for q in system.queues if q.stalled}
        if faulty != known:
            log.warning("%s", " ".join(system.problems) or "All services and workers are back.")
        known = faulty

    await regularly(_WATCH_S, "A checkup", look)
