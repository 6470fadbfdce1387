"""Evidence is worked out when it is asked for, so that no reading waits for its pictures."""

from sqlalchemy import select

from overread.abilities import Weighing
from overread.cases import Case
from overread.explain.evidence import evidence
from overread.results import Evidence
from overread_gateway.context import Context
from overread_runtime import artifacts, blocks
from overread_runtime.record.database import Conflict, NotFound
from overread_runtime.record.schema import cases, readings


def find_evidence(gateway: Context, reading_id: str) -> Evidence:
    with gateway.record.read() as db:
        query = (
            select(readings, cases.c.source, cases.c.measurements, cases.c.attributes)
            .join(cases)
            .where(readings.c.id == reading_id)
        )
        reading = db.execute(query).first()
        if reading is None:
            raise NotFound(f"There is no reading {reading_id}.")
        owned = artifacts.of_case(db, reading.case_id, reading.revision)
    if reading.status != "done":
        raise Conflict(f"The reading is {reading.status}, so it has no evidence.")
    model = gateway.shelf.model(reading.model_id)
    measured = blocks.cached_blocks(gateway.store, owned, model.block_keys)
    first = reading.finding["candidates"][0]["label"]
    shows_them = not model.columns and isinstance(model.modality.measurer, Weighing)
    files = artifacts.files_of(gateway.store, owned, reading.revision, model.modality.companions) if shows_them else []
    case = Case(reading.source, files, reading.measurements, attributes=reading.attributes)
    key = blocks.signature(model.modality, model.options)
    prepared = blocks.prepared_among(owned, key) if model.beside else None
    return evidence(model, case, measured, first, blocks.unpack(gateway.store, prepared) if prepared else {})
