"""Rows go straight to classify. Whatever arrived while one batch ran is the next, and is committed once."""

import asyncio
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import insert

from overread.cases import Case
from overread.errors import Rejected
from overread.plan import Judging
from overread.tables.shifts import Shift, find_shifts, with_shifts
from overread_gateway.intake import case_row
from overread_gateway.models.queries import Version
from overread_gateway.readings.queries import Json, as_json
from overread_runtime.classifying import Classifying
from overread_runtime.record import Record
from overread_runtime.record.database import chunks
from overread_runtime.record.schema import cases, new_ids, readings
from overread_runtime.record.worklist import search_keys, state_of
from overread_runtime.shelf import Shelf

Entry = Case | Rejected
_Asked = tuple[Version, Judging, tuple[Shift, ...]]  # shifts are those of the table that the rows came in


@dataclass(frozen=True)
class _Waiting:
    asked: _Asked
    entries: Sequence[Entry]
    answer: asyncio.Future[list[Json]]


class RowBatcher:
    def __init__(self, record: Record, shelf: Shelf, classifying: Classifying) -> None:
        self._record, self._shelf, self._classifying = record, shelf, classifying
        self._waiting: deque[_Waiting] = deque()
        self._arrived = asyncio.Event()

    async def read(self, version: Version, judging: Judging, entries: Sequence[Entry]) -> list[Json]:
        """A finished, durable reading for each entry. A long table lets others in between its pieces."""
        done, columns = [], self._shelf.model(version.id).columns
        shifts = await asyncio.to_thread(find_shifts, columns, entries) if columns and len(entries) > 1 else ()
        for some in chunks(entries):
            waiting = _Waiting((version, judging, shifts), some, asyncio.get_running_loop().create_future())
            self._waiting.append(waiting)
            self._arrived.set()
            done += await waiting.answer
        return done

    async def serve(self) -> None:
        while await self._arrived.wait():
            self._arrived.clear()
            while self._waiting:
                asked = self._waiting[0].asked
                batch = [each for each in self._waiting if each.asked == asked]
                self._waiting = deque(each for each in self._waiting if each.asked != asked)
                await self._answer(asked, batch)

    async def _answer(self, asked: _Asked, batch: list[_Waiting]) -> None:
        try:
            done = iter(await asyncio.to_thread(self._read, *asked, [e for each in batch for e in each.entries]))
        except Exception as error:
            for each in batch:
                if not each.answer.cancelled():
                    each.answer.set_exception(error)
            return
        for each in batch:
            its_own = list(islice(done, len(each.entries)))
            if not each.answer.cancelled():
                each.answer.set_result(its_own)

    def _read(
        self, version: Version, judging: Judging, shifts: Sequence[Shift], entries: Sequence[Entry]
    ) -> list[Json]:
        model = self._shelf.model(version.id)
        assert model.columns is not None
        X, rejected = model.columns.encode(entries)
        answered = self._classifying.findings(version.id, X, judging) if len(X) else []
        findings = with_shifts(model.columns, X, answered, shifts)
        case_rows, reading_rows, asked = [], [], judging.model_dump()
        ids = zip(new_ids(len(entries)), new_ids(len(entries)), strict=True)
        for place, (entry, (case_id, reading_id)) in enumerate(zip(entries, ids, strict=True)):
            status, finding = ("rejected", None) if place in rejected else ("done", next(findings))
            case = entry if isinstance(entry, Case) else Case(entry.source)
            case_rows.append(case_row(case_id, model.summary.modality, case, status))
            reading_rows.append({
                "id": reading_id, "case_id": case_id, "model_id": version.id, "judging": asked, "status": status,
                "finding": finding, "state": state_of(status, finding), **search_keys(case.patient, case.source),
                "problem": rejected[place].problem.model_dump() if place in rejected else None,
            })  # fmt: skip
        with self._record.write() as db:
            db.execute(insert(cases), case_rows)
            db.execute(insert(readings), reading_rows)
        return [as_json(reading, case, version.label) for reading, case in zip(reading_rows, case_rows, strict=True)]
