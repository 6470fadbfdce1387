"""Rows go straight to classify, in batches. While it answers and commits one, the gateway gathers the next."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

from overread.cases import Case
from overread.errors import WrongCall
from overread.plan import Judging
from overread.tables.shifts import Shift, find_shifts
from overread_gateway.models.queries import Version, find_version
from overread_gateway.readings.batches import Asked, Batch, Entry, Waiting, columns_of
from overread_gateway.readings.line import Line
from overread_gateway.readings.queries import Reading
from overread_gateway.readings.repeats import Once
from overread_runtime import tracing
from overread_runtime.outages import as_outage
from overread_runtime.record import Record, audit
from overread_runtime.record.database import Conflict
from overread_runtime.record.schema import new_ids
from overread_runtime.shelf import Shelf

_PIECE_ROWS, _PIECE_CELLS = 500, 250_000  # of a long table, which others may have to wait for
_AT_ONCE = 2  # batches
# A batch costs about as much as ten rows, so a few are never split, and a small batch waits for a larger one to end.
_FEW, _NEARLY = 4, 0.75
_ATTEMPTS = 4


class RowBatcher:
    def __init__(self, record: Record, shelf: Shelf, line: Line) -> None:
        self._record, self._shelf, self._line = record, shelf, line
        self._waiting: dict[object, tuple[Asked, list[Waiting]]] = {}  # lone rows by what they ask, and each piece
        self._running: dict[object, int] = {}  # by task, how many requests
        self._last_seen: dict[str, Version] = {}
        self._is_due = False

    async def read(
        self, version: Version, judging: Judging, entries: Sequence[Entry], once: Once | None = None
    ) -> list[Reading]:
        """A finished, durable reading for each entry. One with no source is named by its id, or by its number."""
        return [reading async for some in self.pieces(version, judging, entries, once) for reading in some]

    def read_one(
        self, model: str, judging: Judging, row: Case, once: Once | None, call: audit.Entry
    ) -> asyncio.Future[list[Reading]]:
        """Rows that come together share the commit, which also audits their calls."""
        return self._ask(Asked(model, judging), [row], 0, once, call)

    async def pieces(
        self, version: Version, judging: Judging, entries: Sequence[Entry], once: Once | None = None
    ) -> AsyncIterator[list[Reading]]:
        """The readings as they become durable. A long table lets others in between its pieces."""

        def shifted() -> tuple[Shift, ...]:
            return find_shifts(columns_of(version, self._shelf.model(version.id)), entries)

        asked = Asked(version.label, judging, await asyncio.to_thread(shifted) if len(entries) > 1 else ())
        sent: deque[asyncio.Future[list[Reading]]] = deque()
        width = max((len(each.measurements) for each in entries[:_PIECE_ROWS] if isinstance(each, Case)), default=0)
        size = min(_PIECE_ROWS, 1 + _PIECE_CELLS // (width + 1))
        try:
            for start in range(0, len(entries), size):
                sent.append(self._ask(asked, entries[start : start + size], start, once and once.after(start)))
                if len(sent) > _AT_ONCE:
                    yield await sent.popleft()
            while sent:
                yield await sent.popleft()
        finally:
            for unwanted in sent:
                unwanted.cancel()

    def _ask(
        self, asked: Asked, entries: Sequence[Entry], start: int, once: Once | None, call: audit.Entry | None = None
    ) -> asyncio.Future[list[Reading]]:
        loop = asyncio.get_running_loop()
        waiting = Waiting(entries, new_ids(2 * len(entries)), start, once, call, loop.create_future())
        self._waiting.setdefault(asked if call else id(waiting), (asked, []))[1].append(waiting)
        if not self._is_due:
            self._is_due = True
            loop.call_soon(self._dispatch)
        return waiting.answer

    def _dispatch(self, ended: object = None) -> None:
        """Callers who each wait for their answer fall into two equal batches, which keeps both services busy."""
        self._is_due = False
        self._running.pop(ended, None)
        while self._waiting and len(self._running) < _AT_ONCE:
            key, (asked, waiting) = next(iter(self._waiting.items()))
            ahead = sum(self._running.values())
            if len(waiting) < _NEARLY * ahead:
                return
            del self._waiting[key]
            share = max(_FEW, (ahead + len(waiting) + 1) // _AT_ONCE)
            if rest := waiting[share:]:
                self._waiting[key] = asked, rest
            task = asyncio.create_task(self._serve(asked, waiting[:share]))
            self._running[task] = len(waiting) - len(rest)
            task.add_done_callback(self._dispatch)

    async def _serve(self, asked: Asked, waiting: list[Waiting]) -> None:
        with tracing.batch_step("read rows", (each.trace for each in waiting), requests=len(waiting)):
            await self._try(asked, waiting)
        for each in waiting:
            if each.answer.cancelled():
                continue
            if each.error:
                each.answer.set_exception(each.error)
            else:
                each.answer.set_result([each.done[place] for place in range(len(each.entries))])

    async def _try(self, asked: Asked, waiting: list[Waiting], attempt: int = 1) -> None:
        """A guess may be wrong, a repeat may come first, and one request's fault must not fail the others."""
        guess = None
        try:
            guess = self._guessed(asked, waiting) if attempt == 1 else None
            batch = guess or await asyncio.to_thread(self._looked_up, asked, waiting)
            if batch.request.rows:
                batch.finish(await self._line.exchange(batch.kind, batch.request))
        except Exception as error:
            may_pass = guess or len(waiting) > 1 or isinstance(error, Conflict)
            if may_pass and attempt < _ATTEMPTS and not as_outage(error):
                for some in [waiting] if guess else [[each] for each in waiting]:
                    await self._try(asked, some, attempt + 1)
            else:
                for each in waiting:
                    each.error = error

    def _guessed(self, asked: Asked, waiting: list[Waiting]) -> Batch | None:
        """Lone rows are taken to be no repeats, and for the same version as the last. The commit checks both."""
        version = self._last_seen.get(asked.model)
        if version and waiting[0].call and self._shelf.holds(version.id):
            with suppress(WrongCall):
                batch = Batch(asked, version, self._shelf.model(version.id), waiting)
                batch.request.if_live = "@" not in asked.model
                return batch
        return None

    def _looked_up(self, asked: Asked, waiting: list[Waiting]) -> Batch:
        with self._record.read() as db:
            version = self._last_seen[asked.model] = find_version(db, asked.model)
            for each in waiting:
                try:
                    each.done = dict(each.once.earlier(db, len(each.entries))) if each.once else {}
                except WrongCall as error:
                    each.error = error
        return Batch(asked, version, self._shelf.model(version.id), waiting)
