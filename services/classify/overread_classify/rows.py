"""Read a batch of rows, and commit its cases, readings, deliveries and audit entries together."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import Connection, bindparam, insert, select
from sqlalchemy.exc import IntegrityError

from overread.model import Model
from overread.tables.shifts import Shift
from overread_classify.answering import answer, judging_of
from overread_runtime.record import Record, audit
from overread_runtime.record.database import Conflict
from overread_runtime.record.deliveries import FINISHED, add_deliveries
from overread_runtime.record.schema import cases, model_names, models, readings
from overread_runtime.record.statements import Statement
from overread_runtime.record.worklist import search_keys, state_of
from overread_runtime.shelf import Shelf
from overread_runtime.stubs.classify_pb2 import ReadRequest, ReadResponse

_ADD_CASES, _ADD_READINGS = Statement(insert(cases)), Statement(insert(readings))
_IS_LIVE = Statement(
    select(models.c.id)
    .join(model_names)
    .where(models.c.id == bindparam("id"), models.c.version == model_names.c.live_version)
)


class RowReader:
    def __init__(self, record: Record, shelf: Shelf) -> None:
        self._record, self._shelf = record, shelf

    def read(self, db: Connection, request: ReadRequest) -> ReadResponse:
        model_id = request.question.model_id
        model = self._shelf.model(model_id)
        findings, case_rows, reading_rows = self._findings(model, request), [], list[dict[str, Any]]()
        for row in request.rows:
            status, finding = ("rejected", None) if row.problem else ("done", next(findings))
            case_id, source, patient, order = row.case_id, row.source, row.patient or None, row.order or None
            case_rows.append({
                "id": case_id, "source": source, "patient": patient, "order": order, "status": status,
                "attributes": row.attributes, "measurements": row.measurements,
            })  # fmt: skip
            reading_rows.append({
                "id": row.reading_id, "case_id": case_id, "status": status, "state": state_of(status, finding),
                "finding": finding and to_json(finding), "problem": row.problem or None,
                "request_key": row.request_key or None, "request_digest": row.request_digest or None,
                **search_keys(patient, source, order),
            })  # fmt: skip
        ids = [reading["id"] for reading in reading_rows]
        try:
            with self._record.write(db):
                if request.if_live and not _IS_LIVE.run(db, [{"id": model_id}]):
                    raise Conflict
                _ADD_CASES.run(db, case_rows, modality=model.summary.modality)
                _ADD_READINGS.run(db, reading_rows, model_id=model_id, judging=to_json(judging_of(request.question)))
                add_deliveries(db, FINISHED, ids, rows=True)
                audit.append(db, [audit.Entry(*call) for call in from_json(request.calls)])
        except (IntegrityError, Conflict) as error:
            if not (reading_rows := _stored(db, ids)):
                raise Conflict("The record changed while the rows were read. Send them again.") from error
        return ReadResponse(
            findings=[reading["finding"] or b"" for reading in reading_rows],
            states=[reading["state"] for reading in reading_rows],
        )

    def _findings(self, model: Model, request: ReadRequest) -> Iterator[dict[str, Any]]:
        if not request.question.inputs.rows:
            return iter(())
        shifts = [Shift(shift.column, shift.warning, shift.far) for shift in request.shifts]
        confirmed = self._shelf.cases(request.question.model_id).__getitem__
        return model.findings(*answer(model, request.question), confirmed, shifts)


def _stored(db: Connection, ids: Sequence[str]) -> list[dict[str, Any]]:
    """The batch's readings, if it was committed before and its response was lost."""
    with db.begin():
        rows = db.execute(select(readings).where(readings.c.id.in_(ids))).all()
    found = {row.id: {"finding": row.finding and to_json(row.finding), "state": row.state} for row in rows}
    return [found[its_id] for its_id in ids] if len(found) == len(ids) else []
