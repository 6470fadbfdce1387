"""The outbox. A delivery is written with the change that it tells of, and holds only ids."""

import time
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine, insert, select

from overread_runtime.record.schema import deliveries, destinations, models, new_ids, readings

FINISHED, REVIEWED = "reading.finished", "reading.reviewed"
# So long a process trusts that there is no destination. Adding the first one takes as long, so nothing slips past it.
NOTICED_WITHIN_S = 0.5

_BULK = 100  # more readings at once are a table, and not what a clinician is waiting for
_none_until: WeakKeyDictionary[Engine, float] = WeakKeyDictionary()
# The lock keeps a destination from being removed under its new deliveries.
_ALL = select(destinations.c.id, destinations.c.kind, destinations.c.models, destinations.c.events).with_for_update(
    read=True, key_share=True
)


def add_deliveries(db: Connection, event: str, reading_ids: Sequence[str], rows: bool = False) -> None:
    """Queue news of readings, all of one model, for each destination that wants it.

    Call it in the transaction that finishes or reviews them. `rows` says that they have no images.
    """
    now = time.monotonic()
    if now < _none_until.get(db.engine, 0):
        return
    if not (known := db.execute(_ALL).all()):
        _none_until[db.engine] = now + NOTICED_WITHIN_S
    wanting = [each for each in known if event in each.events and not (rows and each.kind == "dicom")]
    if reading_ids and any(each.models is not None for each in wanting):
        name = db.scalar(select(models.c.name).join(readings).where(readings.c.id == reading_ids[0]))
        wanting = [each for each in wanting if each.models is None or name in each.models]
    for destination in wanting:
        add_deliveries_to(db, destination.id, event, reading_ids)


def add_deliveries_to(db: Connection, destination_id: str, event: str, reading_ids: Sequence[str]) -> list[str]:
    """Whatever the destination's models and events. Gives the deliveries' ids."""
    alike = {"destination_id": destination_id, "event": event, "status": "pending", "attempts": 0, "due": time.time()}
    alike["bulk"] = len(reading_ids) > _BULK
    if ids := new_ids(len(reading_ids)):
        db.execute(
            insert(deliveries),
            [{"id": its_id, "reading_id": reading, **alike} for its_id, reading in zip(ids, reading_ids, strict=True)],
        )
    return ids
