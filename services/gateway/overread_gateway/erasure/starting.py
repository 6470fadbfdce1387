"""The transaction that starts an erasure. Once it is committed, no route shows the cases."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from sqlalchemy import Connection, insert, select

from overread.errors import OverreadError
from overread_client.custody import Entry, Losses, Withdrawal
from overread_gateway.erasure import holders
from overread_gateway.erasure.rows import Deleted, delete_cases
from overread_gateway.models.retraining import start_retraining
from overread_runtime.record import audit
from overread_runtime.record.database import chunks
from overread_runtime.record.schema import cases, erasures, jobs, new_id
from overread_runtime.shelf import LOOK_S

Cause = Literal["request", "retention", "restore"]


def start(db: Connection, entry: Entry, cause: Cause, also: dict[str, int] | None = None) -> Losses:
    """`also` counts what was removed from outside the record."""
    _hold(db, entry.cases)
    held_by = holders.snapshots_holding(db, entry.cases)
    holders.reset_jobs(db, held_by)
    versions, deleted = holders.versions_among(db, sorted({*held_by, *entry.models})), Deleted()
    delete_cases(db, entry.cases, deleted)
    withdrawals = []
    for version in versions:
        if not version.withdrawn:
            holders.withdraw(db, version, deleted)
            again = entry.retrain and version.live and version.id not in entry.models
            job = _retrained(db, version.id) if again else None
            label = f"{version.name}@{version.version}"
            withdrawals.append(Withdrawal(model=label, live=version.live, retrain=bool(job), job=job))
    losses = Losses(counts=dict(sorted((deleted.counts + Counter(also)).items())), models=withdrawals)
    # Until every process has dropped a model, it may still write readings that name the case.
    due = time.time() + 1.5 * LOOK_S * bool(withdrawals) if deleted.counts or withdrawals else None
    _remember(db, entry, cause, losses, [version.id for version in versions], deleted.files, due)
    return losses


def discard(db: Connection, files: list[str]) -> None:
    """Have the files of a record that a restore has replaced deleted as surely as an erasure's."""
    if files:
        losses = Losses(counts={"artifacts": len(files)}, models=[])
        _remember(db, Entry(id=new_id(), cases=[]), "restore", losses, [], files, time.time())


def _remember(
    db: Connection, entry: Entry, cause: Cause, losses: Losses, held_by: list[str], files: list[str], due: float | None
) -> None:
    sent = ["Results that were sent to a PACS, a health record or a webhook must be erased there."]
    outcome = {**losses.model_dump(), "holders": held_by, "warnings": sent if "deliveries" in losses.counts else []}
    row = {"id": entry.id, "cause": cause, "entry": entry.model_dump(), "files": files, "outcome": outcome}
    db.execute(insert(erasures), {**row, "step": "readings" if due else "closed", "due": due})


def replay(db: Connection, entries: Sequence[Entry]) -> list[Losses]:
    """Start those of a ledger's erasures that the record does not know, and give the losses of those that had any."""
    known = set(db.scalars(select(erasures.c.id)))
    unknown = {entry.id: entry for entry in entries if entry.id not in known}
    started = [(entry, start(db, entry, "restore")) for _, entry in sorted(unknown.items())]
    found = [(entry, losses) for entry, losses in started if losses.counts]
    audit.append(db, [audit.Entry("erase_again", "changed", [entry.id, *entry.cases]) for entry, _ in found])
    return [losses for _, losses in found]


def _hold(db: Connection, case_ids: Sequence[str]) -> None:
    """Nothing new can then refer to them. A worker locks its job before its case, so this does too."""
    if db.dialect.name != "sqlite":
        for table, column in ((jobs, jobs.c.case_id), (cases, cases.c.id)):
            for some in chunks(case_ids):
                db.execute(select(table.c.id).where(column.in_(some)).order_by(table.c.id).with_for_update())


def _retrained(db: Connection, model_id: str) -> str | None:
    """A model that cannot be trained here any more, say for want of its modality, must not stop the erasure."""
    try:
        with db.begin_nested():
            return start_retraining(db, model_id)
    except OverreadError:
        return None
