"""The steps of an erasure after its transaction. All erasures that are at the same step share its work."""

import logging
import time
from collections.abc import Callable, Sequence

from sqlalchemy import delete, select, update

from overread_client.custody import Erasure
from overread_gateway.erasure import holders, ledger, remains, strays
from overread_gateway.erasure.rows import Deleted, hanging_on
from overread_runtime.backends import Backends
from overread_runtime.record.database import AnyRow
from overread_runtime.record.schema import created, erasures, models

_WAITING_FOR = {
    "readings": "the services to drop its models, and the ledger to be written",
    "files": "older transactions, such as a backup's, to end",
    "record": "the database to be rewritten",
    "log": "older transactions, such as a backup's, to end",
}
_NEXT_DUE = select(erasures.c.due).where(erasures.c.due.is_not(None)).order_by(erasures.c.due).limit(1)
_RETRY_S = 5.0
_AT_ONCE = 200
_QUIETLY = 16  # retention comes every hour, so it rewrites only what is this many times under the limit

log = logging.getLogger(__name__)

Rows = Sequence[AnyRow]


def present(row: AnyRow) -> Erasure:
    waiting = _WAITING_FOR.get(row.step)
    if waiting and (fault := row.outcome.get("fault")):
        waiting = f"another try, after a fault ({fault})"
    status = "erasing" if waiting else "done"
    return Erasure(
        **row.outcome, id=row.id, cause=row.cause, status=status, waiting_for=waiting, created=created(row.id)
    )


def next_due(backends: Backends) -> float | None:
    with backends.record.read() as db:
        due: float | None = db.scalar(_NEXT_DUE)
    return due


def are_done(backends: Backends) -> bool:
    with backends.record.read() as db:
        return not db.scalar(
            select(erasures.c.id).where(erasures.c.due.is_not(None), erasures.c.step.in_(_WAITING_FOR))
        )


def advance(backends: Backends) -> None:
    """Take every step that is due."""
    with remains.alone(backends.record) as ours:
        for step, take in _STEPS.items() if ours else ():
            due = select(erasures).where(erasures.c.step == step, erasures.c.due <= time.time())
            with backends.record.read() as db:
                rows = db.execute(due.order_by(erasures.c.id).limit(_AT_ONCE)).all()
            try:
                if rows:
                    take(backends, rows)
            except Exception as error:
                log.exception("The step %r of an erasure broke off. It will be taken again.", step)
                fault = str(getattr(error, "code", None) or type(error).__name__)
                _move(backends, rows, step, after_s=_RETRY_S, fault=fault)


def _readings(backends: Backends, rows: Rows) -> None:
    warnings = ledger.write_everywhere(backends) if _asked_for(rows) else []
    for row in rows:
        _clear_holders(backends, row)
    _move(backends, rows, "files", warnings)


def _files(backends: Backends, rows: Rows) -> None:
    """A backup that still sees the rows needs their files."""
    unseen = remains.out_of_sight(backends.record, [row.id for row in rows])
    if rows := [row for row in rows if row.id in unseen]:
        backends.store.purge(location for row in rows for location in row.files)
        warnings = strays.collect(backends, max(created(row.id) for row in rows)) if _asked_for(rows) else []
        _move(backends, rows, "record", warnings, files=[])


def _record(backends: Backends, rows: Rows) -> None:
    if remains.is_in_long_use(backends.record):
        return
    most_bytes = backends.settings.erasure_rewrite_mb * 2**20 // (1 if _asked_for(rows) else _QUIETLY)
    warnings = [
        f"Deleted bytes may remain in {name}, which is larger than OVERREAD_ERASURE_REWRITE_MB. "
        f"Run {'VACUUM' if backends.record.sqlite else 'VACUUM FULL'} on it at a quiet time."
        for name in remains.rewrite(backends.record, {*hanging_on(), models}, most_bytes)
    ]
    _move(backends, rows, "log", warnings)


def _log(backends: Backends, rows: Rows) -> None:
    if remains.empty_log(backends.record):
        _move(backends, [row for row in rows if row.outcome.get("again")], "closed")
        _move(backends, [row for row in rows if not row.outcome.get("again")], "again", after_s=strays.GRACE_S + 60)


def _again(backends: Backends, rows: Rows) -> None:
    """A process that was stalled, or cut off from the record, may have written something since."""
    found = [row for row in rows if _clear_holders(backends, row)]
    if _asked_for(rows):
        strays.collect(backends, time.time())
    _move(backends, [row for row in rows if row not in found], "closed")
    _move(backends, found, "files", again=True)


_STEPS: dict[str, Callable[[Backends, Rows], None]] = {
    "readings": _readings,
    "again": _again,
    "files": _files,
    "record": _record,
    "log": _log,
}


def _asked_for(rows: Rows) -> bool:
    return any(row.cause != "retention" for row in rows)


def _clear_holders(backends: Backends, row: AnyRow) -> bool:
    """True if anything was left in its models or their readings."""
    held_by, deleted = row.outcome["holders"], Deleted()
    changed = sum(holders.forget_neighbours(backends.record, model_id, row.entry["cases"]) for model_id in held_by)
    if held_by:
        with backends.record.write() as db:
            for model_id in held_by:
                holders.empty(db, model_id, deleted)
            if deleted.files:
                db.execute(update(erasures).where(erasures.c.id == row.id).values(files=row.files + deleted.files))
    return bool(changed or deleted.files)


def _move(
    backends: Backends,
    rows: Rows,
    step: str,
    warnings: Sequence[str] = (),
    after_s: float = 0,
    files: list[str] | None = None,
    **outcome: object,
) -> None:
    """Unless another process has moved them on already. Retention leaves only its audit entry."""
    due = None if step == "closed" else time.time() + after_s
    with backends.record.write() as db:
        for row in rows:
            unmoved = (erasures.c.id == row.id, erasures.c.step == row.step)
            if row.cause == "retention" and step == "closed":
                db.execute(delete(erasures).where(*unmoved))
                continue
            told = list(dict.fromkeys([*row.outcome["warnings"], *warnings]))
            values = {"step": step, "due": due, "outcome": row.outcome | {"warnings": told, "fault": None} | outcome}
            db.execute(update(erasures).where(*unmoved).values(values | ({} if files is None else {"files": files})))
