"""Turn the rows of waiting requests into one message to classify, and its response into their readings."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from pydantic_core import to_json

from overread.cases import Case, as_dict
from overread.errors import Rejected, WrongCall
from overread.model import Model
from overread.plan import Judging
from overread.tables.cells import as_text
from overread.tables.columns import Columns, column_values
from overread.tables.shifts import Shift
from overread_gateway.models.queries import Version
from overread_gateway.readings.queries import Fresh, Json, Reading, envelope
from overread_gateway.readings.refusals import case_of
from overread_gateway.readings.repeats import Once, mark
from overread_runtime import tracing
from overread_runtime.packing import pack_matrix
from overread_runtime.record import audit
from overread_runtime.stubs.classify_pb2 import AnswerRequest, ReadRequest, ReadResponse
from overread_runtime.stubs.classify_pb2 import Shift as Shifted

Entry = Case | Rejected


class Asked(NamedTuple):
    """What the rows of a batch have in common. `shifts` are those of the table that they came in."""

    model: str
    judging: Judging
    shifts: tuple[Shift, ...] = ()


@dataclass(slots=True)
class Waiting:
    """One request's rows, counted from `start`. Each has two `ids`. `done` fills with their readings, by place."""

    entries: Sequence[Entry]
    ids: Sequence[str]
    start: int
    once: Once | None
    call: audit.Entry | None
    answer: asyncio.Future[list[Reading]]
    done: dict[int, Reading] = field(default_factory=dict)
    error: Exception | None = None
    trace: str | None = field(default_factory=tracing.traceparent)


class Batch:
    """The rows that have no reading yet."""

    def __init__(self, asked: Asked, version: Version, model: Model, waiting: Sequence[Waiting]) -> None:
        columns = columns_of(version, model)
        model.judging(asked.judging)  # refuses what this model cannot honour
        self.kind = model.summary.classifier
        self._unread = [(w, n) for w in waiting if not w.error for n in range(len(w.entries)) if n not in w.done]
        entries = [_named(each.entries[place], model, each.start + place + 1) for each, place in self._unread]
        X, rejected = columns.encode(entries)
        self.request = ReadRequest(
            question=AnswerRequest(model_id=version.id, inputs=pack_matrix(X), **vars(asked.judging)),
            shifts=[Shifted(**asdict(shift)) for shift in asked.shifts],
            traceparent=tracing.traceparent() or "",
        )
        self._envelopes: list[Json] = []
        add, calls = self.request.rows.add, defaultdict(list)
        for index, (entry, (each, place)) in enumerate(zip(entries, self._unread, strict=True)):
            case = entry if isinstance(entry, Case) else case_of(entry)
            problem = rejected[index].problem.model_dump() if index in rejected else None
            (case_id, reading_id), attributes = each.ids[2 * place : 2 * place + 2], as_dict(case.attributes)
            known = {"source": case.source, "patient": case.patient, "order": case.order}
            add(
                reading_id=reading_id, case_id=case_id, **known, **mark(each.once, place),
                attributes=to_json(attributes), measurements=to_json(as_dict(case.measurements)),
                problem=problem and to_json(problem),
            )  # fmt: skip
            status = "rejected" if problem else "done"
            reading = {"id": reading_id, "case_id": case_id, "status": status, "state": None, "problem": problem}
            self._envelopes.append(envelope(reading, {**known, "attributes": attributes}, version.label))
            if each.call:  # one entry for all of a caller's like calls
                calls[each.call].append(reading_id)
        self.request.calls = to_json(
            [call._replace(about=[version.name_id, *ids], calls=len(ids)) for call, ids in calls.items()]
        )

    def finish(self, response: ReadResponse) -> None:
        answered = zip(self._unread, self._envelopes, response.findings, response.states, strict=True)
        for (each, place), around, finding, state in answered:
            around["state"] = state
            each.done[place] = Fresh(around, finding)


def columns_of(version: Version, model: Model) -> Columns:
    if model.columns is None:
        raise WrongCall(f"{version.label} is a {model.summary.modality} model. Send it a multipart `file`.")
    return model.columns


def _named(entry: Entry, model: Model, number: int) -> Entry:
    if entry.source or isinstance(entry, Rejected):
        return entry
    id_column = model.summary.id_column
    its_id = column_values([entry.measurements], (id_column,))[0][0] if id_column else None
    source = str(number) if its_id is None else as_text(its_id)
    return Case(source, (), entry.measurements, None, entry.patient, entry.attributes, order=entry.order)
