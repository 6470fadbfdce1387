"""Blocking work that callers share: whatever arrived while one group was being done is the next."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Together(Generic[T, R]):
    """Work on an item begins only after it was given, so its result is never older than its caller."""

    def __init__(self, work: Callable[[list[T]], R]) -> None:
        self._work, self._thread = work, ThreadPoolExecutor(1)
        self._next: list[tuple[T, asyncio.Future[R]]] = []
        self._serving: asyncio.Task[None] | None = None

    def do(self, item: T) -> asyncio.Future[R]:
        """The result of the group that the item falls into."""
        result: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._next.append((item, result))
        self._serving = self._serving or asyncio.create_task(self._serve())
        return result

    async def _serve(self) -> None:
        while group := self._next:
            self._next = []
            done = asyncio.wrap_future(self._thread.submit(self._work, [item for item, _ in group]))
            await asyncio.wait([done])
            error = done.exception()
            for result in (result for _, result in group if not result.cancelled()):
                if error:
                    result.set_exception(error)
                else:
                    result.set_result(done.result())
        self._serving = None
