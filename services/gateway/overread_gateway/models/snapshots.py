"""Fix the cases and labels that a job will work on, and have the unmeasured ones measured first."""

from typing import Any

from sqlalchemy import Connection, insert, select, update

from overread.errors import WrongCall
from overread.modality import Modality, Options, find_modality
from overread_gateway.intake import ask_to_measure
from overread_runtime.blocks import signature
from overread_runtime.record.database import AnyRow, chunks
from overread_runtime.record.jobs import Ticket, add_job, unmeasured
from overread_runtime.record.schema import cases, members, snapshots


def start_on_snapshot(
    db: Connection,
    task: str,
    snapshot_id: str,
    cohort: AnyRow,
    case_ids: list[str] | None,
    measuring: Options,
    **job: Any,
) -> tuple[str, list[Ticket]]:
    """The job's id, and the tickets to send once the transaction is committed."""
    query = select(members.c.case_id, members.c.label, cases.c.revision).join(cases)
    query = query.where(~members.c.excluded) if case_ids is None else query
    in_order = query.where(members.c.cohort_id == cohort.id).order_by(members.c.case_id)
    labels = {case_id: {"label": label, "revision": revision} for case_id, label, revision in db.execute(in_order)}
    chosen = list(labels if case_ids is None else dict.fromkeys(case_ids))
    if stranger := next((case_id for case_id in chosen if case_id not in labels), None):
        raise WrongCall(f"The case {stranger} is not in the cohort {cohort.name!r}.")
    for some in chunks(range(len(chosen))):
        rows = [{"snapshot_id": snapshot_id, "case_id": chosen[i], "position": i, **labels[chosen[i]]} for i in some]
        db.execute(insert(snapshots), rows)
    return start_when_measured(db, task, snapshot_id, find_modality(cohort.modality), measuring, **job)


def start_when_measured(
    db: Connection, task: str, snapshot_id: str, modality: Modality, measuring: Options, **job: Any
) -> tuple[str, list[Ticket]]:
    tickets = [] if modality.takes_rows else _measure_the_rest(db, snapshot_id, modality, measuring)
    status = "waiting" if unmeasured(db, snapshot_id) else "queued"
    ticket = add_job(db, task, "slow", status, snapshot_id=snapshot_id, **job)
    return ticket.id, [ticket] if status == "queued" else tickets


def _measure_the_rest(db: Connection, snapshot_id: str, modality: Modality, options: Options) -> list[Ticket]:
    wanted = signature(modality, options)
    in_snapshot = cases.c.id.in_(select(snapshots.c.case_id).where(snapshots.c.snapshot_id == snapshot_id))
    stale = (cases.c.signature != wanted) | (cases.c.status == "failed")
    asked = update(cases).where(in_snapshot, stale).values(signature=wanted, status="queued", problem=None)
    changed = db.execute(asked.returning(cases.c.id, cases.c.revision)).all()
    return [ask_to_measure(db, case.id, options, "slow", revision=case.revision) for case in changed]
