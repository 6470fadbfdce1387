"""Erase the cases that have been kept for as long as the periods allow."""

import time

from sqlalchemy import ColumnElement, Connection, and_, false, or_, select

from overread_client.custody import Entry, Retention
from overread_gateway.erasure.starting import start
from overread_runtime.record import Record, audit, site
from overread_runtime.record.jobs import ACTIVE
from overread_runtime.record.schema import cases, first_id_at, jobs, members, models, new_id, readings, snapshots

_AT_ONCE = 2000
_DAY_S = 86_400


def periods(db: Connection) -> Retention:
    return Retention.model_validate(site.fact(db, "retention") or {})


def expired(kept: Retention) -> ColumnElement[bool]:
    """Of a case. One that is being measured is left for the next time."""
    standing = snapshots.join(models, models.c.id == snapshots.c.snapshot_id)
    learned_from = or_(
        select(members.c.case_id).where(members.c.case_id == cases.c.id).exists(),
        select(snapshots.c.case_id)
        .select_from(standing)
        .where(snapshots.c.case_id == cases.c.id, ~models.c.withdrawn)
        .exists(),
    )
    ways: list[ColumnElement[bool]] = [false()]
    if kept.readings_days:
        first_kept = _first_id_within(kept.readings_days)
        read_since = select(readings.c.id).where(readings.c.case_id == cases.c.id, readings.c.id >= first_kept).exists()
        ways.append(and_(cases.c.id < first_kept, ~learned_from, ~read_since))
    if kept.cohorts_days:
        ways.append(and_(cases.c.id < _first_id_within(kept.cohorts_days), learned_from))
    busy = select(jobs.c.id).where(jobs.c.case_id == cases.c.id, jobs.c.status.in_(ACTIVE)).exists()
    return and_(or_(*ways), ~busy)


def _first_id_within(days: float) -> str:
    return first_id_at(time.time() - days * _DAY_S)


def apply(record: Record, after: str = "") -> str | None:
    """Start erasing some of the expired cases. If there may be more, the id to go on `after`."""
    with record.read() as db:
        kept = periods(db)
        if kept == Retention():
            return None
        query = select(cases.c.id).where(cases.c.id > after, expired(kept)).order_by(cases.c.id).limit(_AT_ONCE)
        found = db.scalars(query).all()
    if not found:
        return None
    with record.write() as db:  # a case may have been read again, or a period lengthened, since
        if still := db.scalars(select(cases.c.id).where(cases.c.id.in_(found), expired(periods(db)))).all():
            entry = Entry(id=new_id(), cases=list(still))
            start(db, entry, "retention")
            audit.append(db, [audit.Entry("erase_expired", "changed", [entry.id, *entry.cases])])
    return str(found[-1])
