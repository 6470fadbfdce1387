"""The gateway's background work, which no fault may end, and none but an outage may pass in silence."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from redis import RedisError

from overread_runtime.outages import as_outage

log = logging.getLogger(__name__)


@contextmanager
def surviving(what: str) -> Iterator[None]:
    """An outage is not logged: it would be at every turn, and readiness reports it."""
    try:
        yield
    except Exception as error:
        if not (as_outage(error) or isinstance(error, RedisError)):
            log.exception("%s broke off.", what)


async def regularly(pause_s: float, what: str, work: Callable[[], object]) -> None:
    """After each pause, in a thread, until it is cancelled."""
    while True:
        await asyncio.sleep(pause_s)
        with surviving(what):
            await asyncio.to_thread(work)
