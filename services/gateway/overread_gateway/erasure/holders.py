"""What holds a case without hanging on it: models, the jobs on snapshots, and other patients' readings."""

import time
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, Text, cast, or_, select, update

from overread_gateway.erasure.rows import Deleted, delete_rows
from overread_runtime.record import Record
from overread_runtime.record.database import AnyRow, chunks
from overread_runtime.record.jobs import ACTIVE, cancel
from overread_runtime.record.schema import artifacts, jobs, model_names, models, readings, snapshots

_REMOVED = "Its details were removed, since one of its cases was erased."
_READINGS_AT_ONCE = 5000
_SEARCHED_IN_SQL = 20  # ids; for more, reading every finding is quicker


def snapshots_holding(db: Connection, case_ids: Sequence[str]) -> list[str]:
    query = select(snapshots.c.snapshot_id).distinct()
    return sorted(
        {each for some in chunks(case_ids) for each in db.scalars(query.where(snapshots.c.case_id.in_(some)))}
    )


def reset_jobs(db: Connection, snapshot_ids: Sequence[str]) -> None:
    """One that is running has the case in memory, and starts again. The words of one that has ended may quote it."""
    for some in chunks(snapshot_ids):
        theirs = jobs.c.snapshot_id.in_(some)
        for job in db.execute(select(jobs).where(theirs).with_for_update()).all():
            changes: dict[str, object] = {"status": "queued", "due": time.time()} if job.status == "running" else {}
            changes |= {"result": job.result | {"notes": [_REMOVED]}} if job.result else {}
            changes |= {"problem": job.problem | {"detail": _REMOVED}} if job.problem else {}
            if changes:
                db.execute(update(jobs).where(jobs.c.id == job.id).values(changes))


def versions_among(db: Connection, model_ids: Sequence[str]) -> list[AnyRow]:
    live = (models.c.version == model_names.c.live_version).label("live")
    query = (
        select(models, live).join(model_names).where(models.c.version > 0).with_for_update(of=models, key_share=True)
    )
    return [row for some in chunks(model_ids) for row in db.execute(query.where(models.c.id.in_(some)))]


def withdraw(db: Connection, version: AnyRow, deleted: Deleted) -> None:
    """Its row stays for the readings that it gave, with figures that are those of a whole cohort."""
    summary = version.summary | {"notes": [], "warnings": ["It was withdrawn by an erasure, and reads nothing."]}
    db.execute(update(models).where(models.c.id == version.id).values(withdrawn=True, summary=summary))
    empty(db, version.id, deleted)


def empty(db: Connection, model_id: str, deleted: Deleted) -> None:
    """Take its weights, its study, its report and its export, and stop the jobs that are making any."""
    for job_id in db.scalars(select(jobs.c.id).where(jobs.c.model_id == model_id, jobs.c.status.in_(ACTIVE))).all():
        cancel(db, job_id)
    delete_rows(db, artifacts, artifacts.c.model_id == model_id, deleted)


def forget_neighbours(record: Record, model_id: str, case_ids: Collection[str]) -> int:
    """Take the cases out of the neighbours in a version's readings, and count the readings that had any."""
    gone, changed, after = set(case_ids), 0, ""
    query = select(readings.c.id, readings.c.finding).where(readings.c.model_id == model_id)
    query = query.where(readings.c.finding.is_not(None)).order_by(readings.c.id).limit(_READINGS_AT_ONCE)
    if len(gone) <= _SEARCHED_IN_SQL:
        query = query.where(or_(*(cast(readings.c.finding, Text).contains(case_id) for case_id in gone)))
    while gone:
        with record.read() as db:
            rows = db.execute(query.where(readings.c.id > after)).all()
        if not rows:
            break
        after = rows[-1].id
        if naming := [row.id for row in rows if any(each["case"] in gone for each in row.finding["neighbours"])]:
            changed += len(naming)
            for some in chunks(naming):
                with record.write() as db:
                    _without(db, some, gone)
    return changed


def _without(db: Connection, reading_ids: Sequence[str], gone: set[str]) -> None:
    """They are read again under their lock, since another erasure may be changing them too."""
    held = select(readings.c.id, readings.c.finding).where(readings.c.id.in_(reading_ids)).order_by(readings.c.id)
    for reading_id, finding in db.execute(held.with_for_update(key_share=True)).all():
        finding["neighbours"] = [each for each in finding["neighbours"] if each["case"] not in gone]
        db.execute(update(readings).where(readings.c.id == reading_id).values(finding=finding))
