"""Add, change and remove destinations, and show them and their deliveries."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection, ScalarSelect, case, delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from overread.errors import WrongCall
from overread_client import destinations as d
from overread_gateway.deliveries.senders import sender_of
from overread_runtime.record.database import AnyRow, Conflict, NotFound
from overread_runtime.record.deliveries import FINISHED, REVIEWED
from overread_runtime.record.schema import created, deliveries, destinations, model_names, new_id

MAX_DESTINATIONS = 100

# End a backoff, but not a courier's lease.
_AT_ONCE = {"due": case((destinations.c.courier.is_(None), 0), else_=destinations.c.due), "failures": 0}


def _count(status: str) -> ScalarSelect[int]:
    its_own = (deliveries.c.destination_id == destinations.c.id, deliveries.c.status == status)
    return select(func.count()).where(*its_own).scalar_subquery()


COUNTED = select(destinations, _count("pending").label("pending"), _count("failed").label("failed"))
DELIVERIES = select(deliveries, destinations.c.name).join(destinations)


def find_destination(db: Connection, name: str, lock: bool = False) -> AnyRow:
    query = select(destinations).where(destinations.c.name == name)
    if row := db.execute(query.with_for_update() if lock else query).first():
        return row
    raise NotFound(f"There is no destination {name!r}. `overread destinations list` shows them.")


def check_models(db: Connection, names: Sequence[str] | None) -> None:
    """A misspelt name would silently match nothing."""
    for name in sorted(set(names or ()) - set(db.scalars(select(model_names.c.name)))):
        raise WrongCall(f"There is no model {name!r}. `overread models` lists them.")


def _checked(kind: str, address: str, options: dict[str, Any], secret: str | None) -> dict[str, Any]:
    sender = sender_of(kind)
    try:
        parsed = sender.Options.model_validate({name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        fault, known = error.errors()[0], ", ".join(sender.Options.model_fields)
        named = "".join(f"{part!r}: " for part in fault["loc"][:1])
        raise WrongCall(f"An option is wrong. {named}{fault['msg']}. The options of {kind} are: {known}.") from None
    given = parsed.model_dump(mode="json", exclude_unset=True)
    return {"address": address, "options": given, "secret": sender.check(address, secret)}


def add(db: Connection, new: d.NewDestination) -> str | None:
    """Gives the secret, if one was made."""
    values = _checked(new.kind, new.address, new.options, new.secret)
    check_models(db, new.models)
    if (db.scalar(select(func.count()).select_from(destinations)) or 0) >= MAX_DESTINATIONS:
        raise Conflict(f"There are {MAX_DESTINATIONS} destinations already. Remove one.")
    usual = [FINISHED] if new.kind == "dicom" else [FINISHED, REVIEWED]
    values |= {"name": new.name, "kind": new.kind, "models": new.models}
    try:
        db.execute(
            insert(destinations).values(id=new_id(), events=usual if new.events is None else new.events, **values)
        )
    except IntegrityError:
        raise Conflict(f"There is a destination {new.name!r} already.") from None
    return None if new.secret else values["secret"]


def change(db: Connection, name: str, asked: d.DestinationChange) -> None:
    old = find_destination(db, name, lock=True)
    check_models(db, asked.models)
    values = asked.model_dump(include={"events", "paused"}, exclude_none=True)
    values |= asked.model_dump(include={"models"}, exclude_unset=True)
    options = old.options | (asked.options or {})
    values |= _checked(old.kind, asked.address or old.address, options, asked.secret or old.secret)
    db.execute(update(destinations).where(destinations.c.id == old.id).values(**values, **_AT_ONCE))


def remove(db: Connection, name: str) -> None:
    its_id = find_destination(db, name, lock=True).id
    db.execute(delete(deliveries).where(deliveries.c.destination_id == its_id))
    db.execute(delete(destinations).where(destinations.c.id == its_id))


def retry(db: Connection, name: str, delivery_id: str | None) -> int:
    """One delivery, whatever became of it, or else all that have been tried and have not got through."""
    its_id = find_destination(db, name).id
    db.execute(update(destinations).where(destinations.c.id == its_id).values(_AT_ONCE))
    unsent = deliveries.c.status.in_(("pending", "failed")) & (deliveries.c.attempts > 0)
    chosen = (deliveries.c.destination_id == its_id, deliveries.c.id == delivery_id if delivery_id else unsent)
    count = db.execute(update(deliveries).where(*chosen).values(status="pending", due=0)).rowcount
    if delivery_id and not count:
        raise NotFound(f"{name} has no delivery {delivery_id}.")
    return count


def shown(db: Connection, name: str, secret: str | None = None) -> d.Destination:
    [found] = present_destinations(db.execute(COUNTED.where(destinations.c.id == find_destination(db, name).id)).all())
    return found.model_copy(update={"secret": secret})


def present_destinations(rows: Sequence[AnyRow]) -> list[d.Destination]:
    return [d.Destination(**row._asdict() | {"secret": None, "created": created(row.id)}) for row in rows]


def present_deliveries(rows: Sequence[AnyRow]) -> list[d.Delivery]:
    def present(row: AnyRow) -> d.Delivery:
        when = datetime.fromtimestamp(max(row.due, created(row.id)), UTC)
        times = {"due": when, "ended": None} if row.status == "pending" else {"due": None, "ended": when}
        named = {"destination": row.name, "reading": row.reading_id, "created": created(row.id)}
        return d.Delivery(**row._asdict() | times | named)

    return list(map(present, rows))
