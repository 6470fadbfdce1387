"""An admin's request to erase, or to see what an erasure would remove."""

from collections.abc import Callable, Collection
from pathlib import Path

from sqlalchemy import Connection, select
from sqlalchemy.exc import IntegrityError, OperationalError

from overread_client.custody import Entry, Erasing, Named, Preview
from overread_gateway.erasure import choosing, parcels
from overread_gateway.erasure.starting import start
from overread_gateway.models.queries import find_version
from overread_runtime.record import Record, audit
from overread_runtime.record.database import NotFound
from overread_runtime.record.schema import cases, new_id

_SHOWN, _TRIES = 100, 3


def preview(record: Record, asked: Erasing) -> Preview:
    """It is the real transaction, rolled back, so the two cannot differ."""
    chosen, entry, photos = _chosen(record, asked)
    with record.read() as db:
        chosen.similar += choosing.alike(db, asked.cases)
    with record.write() as db:
        shown, similar = _named(db, entry.cases[:_SHOWN]), _named(db, set(chosen.similar) - set(entry.cases))
        losses = start(db, entry, "request", {"outbox": len(photos)})
        db.rollback()
    models = [each.model_copy(update={"job": None}) for each in losses.models]
    return Preview(counts=losses.counts, models=models, cases=shown, similar=similar)


def erase(record: Record, asked: Erasing, noted: Callable[[list[str]], audit.Entry]) -> str:
    """The erasure's id. `noted` makes its entry in the audit trail."""
    _, entry, photos = _chosen(record, asked)
    if not (entry.cases or entry.models or photos):
        raise NotFound("No case has this patient id, so nothing was erased. A dry run lists similar ones.")
    for path in photos:
        path.unlink(missing_ok=True)
    for tries_left in reversed(range(_TRIES)):
        try:
            with record.write() as db:
                if asked.patient:  # the search took time
                    entry.cases = sorted({*entry.cases, *choosing.filed_under(db, asked.patient)})
                start(db, entry, "request", {"outbox": len(photos)})
                audit.append(db, [noted([entry.id, *entry.cases, *entry.models])])
            break
        except (IntegrityError, OperationalError):  # it met another writer of the same rows
            if not tries_left:
                raise
    return entry.id


def _chosen(record: Record, asked: Erasing) -> tuple[choosing.Chosen, Entry, list[Path]]:
    with record.read() as db:
        if absent := set(asked.cases) - choosing.existing(db, [each for each in asked.cases if each.isalnum()]):
            raise NotFound(f"There is no case {min(absent)}. Nothing was erased.")
        chosen = choosing.of_patient(db, asked.patient) if asked.patient else choosing.Chosen()
        case_ids = sorted(choosing.with_copies(db, {*chosen.cases, *asked.cases}))
        model_ids = [find_version(db, name).id for name in asked.models]
    entry = Entry(id=new_id(), cases=case_ids, models=model_ids, retrain=asked.retrain)
    return chosen, entry, parcels.waiting_for(asked.patient) if asked.patient else []


def _named(db: Connection, case_ids: Collection[str]) -> list[Named]:
    return [
        Named(**row._asdict()) for row in db.execute(select(cases).where(cases.c.id.in_(case_ids)).order_by(cases.c.id))
    ]
