"""Liveness and readiness."""

from collections.abc import Callable

from fastapi import APIRouter, HTTPException
from sqlalchemy import select

from overread_gateway.context import Context, Gateway

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The gateway is running."""
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"description": "Something that the gateway needs is down."}})
def ready(gateway: Gateway) -> dict[str, str]:
    """The record, the store, Redis and the classify service all answer."""
    if down := [name for name, answers in answering(gateway).items() if not answers]:
        raise HTTPException(503, f"Not answering: {', '.join(down)}.")
    return {"status": "ok"}


def answering(gateway: Context) -> dict[str, bool]:
    def record() -> object:
        with gateway.record.read() as db:
            return db.scalar(select(1))

    checks = {
        "record": record,
        "store": gateway.store.is_up,
        "redis": gateway.queues.redis.ping,
        "classify": gateway.classifying.is_up,
    }
    return {name: _passes(check) for name, check in checks.items()}


def _passes(check: Callable[[], object]) -> bool:
    try:
        return bool(check())
    except Exception:  # each client has its own errors, and any of them means "down"
        return False
