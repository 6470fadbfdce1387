"""Callers, rules and series, from the record to the API's objects."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from overread_client import dicom as d
from overread_runtime.record.database import AnyRow
from overread_runtime.record.schema import (
    cases,
    created,
    dicom_callers,
    dicom_rules,
    models,
    readings,
    series,
    series_readings,
)

SERIES = select(series, cases.c.patient, cases.c.order, cases.c.source).join_from(series, cases)

_CALLERS = select(dicom_callers).order_by(dicom_callers.c.id)
_READINGS = (
    select(
        series_readings, readings.c.id, readings.c.status, readings.c.state, readings.c.problem, readings.c.review,
        models.c.name, models.c.version,
    )
    .select_from(series_readings.join(readings).join(models))
    .order_by(readings.c.id)
)  # fmt: skip


def all_callers(db: Connection) -> list[d.DicomCaller]:
    return [d.DicomCaller(ae_title=row.ae_title, hosts=row.hosts) for row in db.execute(_CALLERS)]


def all_rules(db: Connection) -> list[d.DicomRule]:
    return [d.DicomRule(**rule) for rule in db.scalars(select(dicom_rules.c.rule).order_by(dicom_rules.c.id))]


def readings_of(db: Connection, series_ids: Sequence[str]) -> Sequence[AnyRow]:
    return db.execute(_READINGS.where(series_readings.c.series_id.in_(series_ids))).all()


def origin_of(db: Connection, reading_id: str) -> AnyRow | None:
    """The series that a reading's case came as. A case that is read again keeps it."""
    its_case = select(readings.c.case_id).where(readings.c.id == reading_id).correlate(None).scalar_subquery()
    linked = select(series).select_from(series.join(series_readings).join(readings))
    return db.execute(linked.where(readings.c.case_id == its_case)).first()


def present_series(row: AnyRow, its_readings: Sequence[AnyRow]) -> d.Series:
    named = {"description": row.source, "study_uid": row.study, "series_uid": row.uid, "created": created(row.id)}
    read = [{**each._asdict(), "model": f"{each.name}@{each.version}"} for each in its_readings]
    return d.Series.model_validate({**row._asdict(), **named, "readings": read})
