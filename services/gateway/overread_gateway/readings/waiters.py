"""Wake the requests that wait for a reading, when a worker announces it."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis.asyncio import Redis

from overread_gateway.chores import surviving
from overread_runtime.queues import FINISHED


class Waiters:
    def __init__(self, redis_url: str) -> None:
        self._url = redis_url
        self._events: defaultdict[str, set[asyncio.Event]] = defaultdict(set)

    @contextmanager
    def watch(self, reading_id: str) -> Iterator[asyncio.Event]:
        event = asyncio.Event()
        self._events[reading_id].add(event)
        try:
            yield event
        finally:
            self._events[reading_id].remove(event)
            if not self._events[reading_id]:
                del self._events[reading_id]

    async def listen(self) -> None:
        while True:
            with surviving("Listening for finished readings"), suppress(OSError):
                async with Redis.from_url(self._url, socket_timeout=None) as redis, redis.pubsub() as channel:
                    await channel.subscribe(FINISHED)
                    async for message in channel.listen():
                        if message["type"] == "message":
                            for event in self._events.get(message["data"].decode(), ()):
                                event.set()
            await asyncio.sleep(0.2)
