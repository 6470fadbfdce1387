"""Rows go straight to classify. Whatever arrived while one batch ran is the next, and is committed once."""

import asyncio
import threading
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from queue import SimpleQueue

from sqlalchemy import Connection, insert
from sqlalchemy.exc import IntegrityError

from overread.cases import Case
from overread.errors import Rejected, WrongCall
from overread.model import Model
from overread.plan import Judging
from overread.tables.cells import as_text
from overread.tables.columns import Columns, column_values
from overread.tables.shifts import Shift, find_shifts
from overread_gateway.intake import case_row
from overread_gateway.models.queries import Version, find_version
from overread_gateway.readings.queries import Json, as_json
from overread_gateway.readings.refusals import case_of
from overread_gateway.readings.repeats import Once, mark
from overread_runtime import tracing
from overread_runtime.classifying import Classifying
from overread_runtime.record import Record, audit
from overread_runtime.record.deliveries import FINISHED, add_deliveries
from overread_runtime.record.schema import cases, new_ids, readings
from overread_runtime.record.statements import Statement
from overread_runtime.record.worklist import search_keys, state_of
from overread_runtime.shelf import Shelf

Entry = Case | Rejected

_PIECE = 500  # rows of a long table that others may have to wait for
_ADD_CASES, _ADD_READINGS = Statement(insert(cases)), Statement(insert(readings))


@dataclass(slots=True)
class _Waiting:
    """`shifts` are those of the table that the rows came in. `done` fills with the readings, by their place."""

    model: str
    judging: Judging
    shifts: tuple[Shift, ...]
    entries: Sequence[Entry]
    start: int
    once: Once | None
    call: audit.Entry | None
    answer: asyncio.Future[list[Json]]
    done: dict[int, Json] = field(default_factory=dict)
    error: Exception | None = None
    trace: str | None = field(default_factory=tracing.traceparent)


class RowBatcher:
    def __init__(self, record: Record, shelf: Shelf, classifying: Classifying) -> None:
        self._record, self._shelf, self._classifying = record, shelf, classifying
        self._arrived: SimpleQueue[_Waiting] = SimpleQueue()

    async def read(
        self, version: Version, judging: Judging, entries: Sequence[Entry], once: Once | None = None
    ) -> list[Json]:
        """A finished, durable reading for each entry. One with no source is named by its id, or by its number."""
        return [reading async for some in self.pieces(version, judging, entries, once) for reading in some]

    def read_one(
        self, model: str, judging: Judging, row: Case, once: Once | None, call: audit.Entry
    ) -> asyncio.Future[list[Json]]:
        """Rows that come together share the look-up of their model, and the commit that also audits their calls."""
        return self._ask(model, judging, (), [row], 0, once, call)

    async def pieces(
        self, version: Version, judging: Judging, entries: Sequence[Entry], once: Once | None = None
    ) -> AsyncIterator[list[Json]]:
        """The readings as they become durable. A long table lets others in between its pieces."""

        def shifted() -> tuple[Shift, ...]:
            return find_shifts(columns_of(version, self._shelf.model(version.id)), entries)

        shifts = await asyncio.to_thread(shifted) if len(entries) > 1 else ()
        asked: deque[asyncio.Future[list[Json]]] = deque()
        try:
            for start in range(0, len(entries), _PIECE):
                some = entries[start : start + _PIECE]
                asked.append(self._ask(version.label, judging, shifts, some, start, once and once.after(start)))
                if len(asked) > 1:  # the next piece is read while this one is sent
                    yield await asked.popleft()
            while asked:
                yield await asked.popleft()
        finally:
            for unwanted in asked:
                unwanted.cancel()

    def _ask(
        self,
        model: str,
        judging: Judging,
        shifts: tuple[Shift, ...],
        entries: Sequence[Entry],
        start: int,
        once: Once | None,
        call: audit.Entry | None = None,
    ) -> asyncio.Future[list[Json]]:
        answer = asyncio.get_running_loop().create_future()
        self._arrived.put(_Waiting(model, judging, shifts, entries, start, once, call, answer))
        return answer

    async def serve(self) -> None:
        threading.Thread(target=self._work, args=[asyncio.get_running_loop()], daemon=True).start()

    def _work(self, loop: asyncio.AbstractEventLoop) -> None:
        while True:
            arrived, batches = [self._arrived.get()], defaultdict(list)
            arrived += [self._arrived.get() for _ in range(self._arrived.qsize())]
            for each in arrived:
                batches[each.model, each.judging, each.shifts].append(each)
            for batch in batches.values():
                self._try(batch)
                with suppress(RuntimeError):  # the loop has closed
                    loop.call_soon_threadsafe(_tell, batch)

    def _try(self, batch: list[_Waiting], again: bool = False) -> None:
        try:
            with (
                tracing.batch_step("read rows", (each.trace for each in batch), requests=len(batch)),
                self._record.read() as db,
            ):
                self._read(db, batch)
        except Exception as error:
            for each in batch:
                if isinstance(error, IntegrityError) and not again:  # a request and its repeat have met
                    self._try([each], again=len(batch) == 1)  # in a crowd, it may have been another's
                else:
                    each.error = error

    def _read(self, db: Connection, batch: list[_Waiting]) -> None:
        version = find_version(db, batch[0].model)
        for each in batch:
            try:
                each.done = each.once.earlier(db, len(each.entries)) if each.once else {}
            except WrongCall as error:
                each.error = error
        db.rollback()  # classify may take a while
        unread = [(w, place) for w in batch if not w.error for place in range(len(w.entries)) if place not in w.done]
        model, judging = self._shelf.model(version.id), batch[0].judging
        columns = columns_of(version, model)
        model.judging(judging)  # refuses what this model cannot honour
        entries = [_named(each.entries[place], model, each.start + place + 1) for each, place in unread]
        X, rejected = columns.encode(entries)
        findings = iter(self._classifying.findings(version.id, X, judging, batch[0].shifts) if len(X) else ())
        case_rows, reading_rows, asked = [], [], judging.model_dump()
        ids = zip(new_ids(len(entries)), reading_ids := new_ids(len(entries)), strict=True)
        for index, (entry, (each, place), (case_id, reading_id)) in enumerate(zip(entries, unread, ids, strict=True)):
            status, finding = ("rejected", None) if index in rejected else ("done", next(findings))
            case = entry if isinstance(entry, Case) else case_of(entry)
            case_rows.append(case_row(case_id, model.summary.modality, case, status))
            reading_rows.append({
                "id": reading_id, "case_id": case_id, "model_id": version.id, "judging": asked, "status": status,
                "finding": finding, "state": state_of(status, finding),
                "problem": rejected[index].problem.model_dump() if index in rejected else None,
                **search_keys(case.patient, case.source, case.order), **mark(each.once, place),
            })  # fmt: skip
        for (each, place), reading, its_case in zip(unread, reading_rows, case_rows, strict=True):
            each.done[place] = as_json(reading, its_case, version.label)
        with self._record.write(db):
            if unread:
                _ADD_CASES.run(db, case_rows)
                _ADD_READINGS.run(db, reading_rows)
            add_deliveries(db, FINISHED, reading_ids, rows=True)
            audit.append(db, _calls(batch, version))


def _calls(batch: list[_Waiting], version: Version) -> list[audit.Entry]:
    """One entry for all of a caller's like calls."""
    made = defaultdict(list)
    for each in batch:
        if each.call and not each.error:
            made[each.call].append(each.done[0]["id"])
    return [call._replace(about=[version.name_id, *ids], calls=len(ids)) for call, ids in made.items()]


def _tell(batch: list[_Waiting]) -> None:
    for each in batch:
        if each.answer.cancelled():
            continue
        if each.error:
            each.answer.set_exception(each.error)
        else:
            each.answer.set_result([each.done[place] for place in range(len(each.entries))])


def columns_of(version: Version, model: Model) -> Columns:
    if model.columns is None:
        raise WrongCall(f"{version.label} is a {model.summary.modality} model. Send it a multipart `file`.")
    return model.columns


def _named(entry: Entry, model: Model, number: int) -> Entry:
    if entry.source or isinstance(entry, Rejected):
        return entry
    [[its_id]] = column_values([entry.measurements], (model.summary.id_column or "",))
    source = str(number) if its_id is None else as_text(its_id)
    return Case(source, (), entry.measurements, None, entry.patient, entry.attributes, order=entry.order)
