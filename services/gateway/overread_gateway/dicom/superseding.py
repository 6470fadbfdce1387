"""Withdraw the readings of a volume of which more has arrived since."""

from collections.abc import Sequence

from sqlalchemy import Connection, select, update

from overread.results import Problem
from overread_client.schemas import Reviewing
from overread_gateway.worklist.reviewing import add_review
from overread_runtime.record import audit, jobs, schema
from overread_runtime.record.keys import Caller
from overread_runtime.record.schema import cases, readings

NOTE = "More of the series arrived after this reading was begun."

_OVERREAD = Caller("", "admin", "Overread", None, None, None, None, True)


def supersede(db: Connection, reading_ids: Sequence[str]) -> None:
    """One that is under way is stopped before it can answer. A person's review stands."""
    stopped = {"status": "rejected", "problem": Problem.of("superseded", NOTE).model_dump()}
    for job in db.execute(select(schema.jobs).where(schema.jobs.c.reading_id.in_(reading_ids))).all():
        if jobs.cancel(db, job.id):
            db.execute(update(cases).where(cases.c.id == job.case_id).values(stopped))
            db.execute(update(readings).where(readings.c.id == job.reading_id).values(**stopped, state="rejected"))
    unreviewed = select(readings.c.id).where(readings.c.id.in_(reading_ids), readings.c.review.is_(None))
    for reading_id in (withdrawn := db.scalars(unreviewed.with_for_update()).all()):
        add_review(db, reading_id, Reviewing(label=None, note=NOTE), _OVERREAD)
    audit.append(db, [audit.Entry("supersede_reading", "changed", withdrawn)])
