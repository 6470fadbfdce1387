"""Readings, from the record to the API's objects. They stay plain JSON values, since batches are large."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import bindparam, select

from overread import results
from overread_runtime.record import Record
from overread_runtime.record.database import AnyRow, NotFound
from overread_runtime.record.schema import cases, created, models, readings

Json = dict[str, Any]

READINGS = select(
    readings, cases.c.source, cases.c.patient, cases.c.order, cases.c.attributes, models.c.name, models.c.version
).select_from(readings.join(cases).join(models))
_BY_ID = READINGS.where(readings.c.id == bindparam("id"))
_BLANK = results.Reading(source="", status="queued").model_dump()


def as_json(reading: Mapping[Any, Any], case: Mapping[Any, Any], model: str) -> Json:
    return {
        "id": reading["id"],
        "model": model,
        **_BLANK,
        **(reading["finding"] or {}),
        "source": case["source"],
        "status": reading["status"],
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


def receipt(reading: Json) -> Json:
    """The reading without its finding, for a key that may ask but not see."""
    kept = {name: reading[name] for name in ("source", "status", "problem")}
    return {**reading, **_BLANK, **kept, "state": None, "review": None}


def present_readings(rows: Sequence[AnyRow]) -> list[Json]:
    return [as_json(row._mapping, row._mapping, f"{row.name}@{row.version}") for row in rows]


def find_reading(record: Record, reading_id: str) -> Json:
    with record.read() as db:
        for reading in present_readings(db.execute(_BY_ID, {"id": reading_id}).all()):
            return reading
    raise NotFound(f"There is no reading {reading_id}.")
