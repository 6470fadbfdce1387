"""Readings, from the record to the API's objects. They stay plain JSON values, since batches are large."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json
from sqlalchemy import bindparam, select

from overread import results
from overread_runtime.record import Record
from overread_runtime.record.database import AnyRow, NotFound
from overread_runtime.record.schema import cases, created, models, readings

Json = dict[str, Any]


class Fresh(NamedTuple):
    """A reading that classify has just committed. Its finding stays JSON, and is empty for a rejection."""

    envelope: Json
    finding: bytes


Reading = Json | Fresh

READINGS = select(
    readings, cases.c.source, cases.c.patient, cases.c.order, cases.c.attributes, models.c.name, models.c.version
).select_from(readings.join(cases).join(models))
_BY_ID = READINGS.where(readings.c.id == bindparam("id"))
_NO_FINDING = results.Reading(source="", status="queued").model_dump(exclude={"source", "status", "notice", "problem"})


def envelope(reading: Mapping[Any, Any], case: Mapping[Any, Any], model: str) -> Json:
    """All of a reading but its finding."""
    return {
        "id": reading["id"],
        "model": model,
        "source": case["source"],
        "status": reading["status"],
        "notice": results.NOTICE,
        "problem": reading["problem"],
        "case": reading["case_id"],
        "revision": reading.get("revision", 0),
        "state": reading["state"],
        "review": reading.get("review"),
        "patient": case["patient"],
        "order": case["order"],
        "attributes": case["attributes"],
        "created": datetime.fromtimestamp(created(reading["id"]), UTC),
    }


def whole(reading: Reading) -> Json:
    return _joined(reading.envelope, from_json(reading.finding or b"{}")) if isinstance(reading, Fresh) else reading


def as_text(reading: Reading) -> bytes:
    if isinstance(reading, Fresh) and reading.finding:
        return b"%b,%b" % (reading.finding[:-1], to_json(reading.envelope)[1:])
    return to_json(whole(reading))


def head(reading: Reading) -> Json:
    """At least the envelope."""
    return reading.envelope if isinstance(reading, Fresh) else reading


def receipt(reading: Reading) -> Json:
    """The reading without its finding, for a key that may ask but not see."""
    return {**head(reading), **_NO_FINDING, "state": None, "review": None}


def _joined(around: Json, finding: Json) -> Json:
    return {**_NO_FINDING, **finding, **around}


def present_readings(rows: Sequence[AnyRow]) -> list[Json]:
    return [
        _joined(envelope(row._mapping, row._mapping, f"{row.name}@{row.version}"), row.finding or {}) for row in rows
    ]


def find_reading(record: Record, reading_id: str) -> Json:
    with record.read() as db:
        for reading in present_readings(db.execute(_BY_ID, {"id": reading_id}).all()):
            return reading
    raise NotFound(f"There is no reading {reading_id}.")
