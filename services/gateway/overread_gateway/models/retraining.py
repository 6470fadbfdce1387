"""Train a version again as it was asked for, on those of its cases that are still there."""

from sqlalchemy import Connection, insert, literal, select

from overread.modality import find_modality
from overread_gateway.models.snapshots import start_when_measured
from overread_runtime.record.jobs import UNENDED
from overread_runtime.record.schema import cases, cohorts, jobs, models, new_id, snapshots


def start_retraining(db: Connection, model_id: str) -> str:
    """The id of the job, which the sweeper will hand to Redis. One that is doing the same already is not repeated.

    The new version goes live if the old one still is by then.
    """
    old = db.execute(select(models, cohorts.c.modality).join(cohorts).where(models.c.id == model_id)).one()
    under_way = select(jobs.c.id, jobs.c.options).where(jobs.c.status.in_(UNENDED), jobs.c.task == "train")
    asked = {"replaces": model_id}
    if job_id := next((job.id for job in db.execute(under_way) if job.options == asked), None):
        return str(job_id)
    new = new_id()
    request = {**old.request, "live": False}
    db.execute(insert(models).values(id=new, name=old.name, cohort_id=old.cohort_id, request=request))
    same = select(literal(new), snapshots.c.case_id, snapshots.c.position, snapshots.c.label, cases.c.revision)
    db.execute(
        insert(snapshots).from_select(
            ["snapshot_id", "case_id", "position", "label", "revision"],
            same.join_from(snapshots, cases).where(snapshots.c.snapshot_id == model_id),
        )
    )
    modality = find_modality(old.modality)
    options = modality.parse_options(request["options"])
    return start_when_measured(db, "train", new, modality, options, model_id=new, options=asked)[0]
