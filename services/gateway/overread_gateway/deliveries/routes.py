import time
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request

from overread_client import destinations as d
from overread_client.schemas import Page
from overread_gateway.access import authorize
from overread_gateway.audit.notes import note
from overread_gateway.context import Gateway
from overread_gateway.deliveries import destinations
from overread_gateway.deliveries.destinations import DELIVERIES, find_destination, present_deliveries
from overread_gateway.deliveries.senders import sender_of
from overread_gateway.paging import Paged
from overread_gateway.readings.queries import find_reading
from overread_runtime.record.database import Conflict
from overread_runtime.record.deliveries import FINISHED, NOTICED_WITHIN_S, REVIEWED, add_deliveries_to
from overread_runtime.record.schema import deliveries
from overread_runtime.roles import Action

router = APIRouter(tags=["destinations"], dependencies=[authorize(Action.ADMINISTER)])


def _named(destination: Annotated[str, Path(examples=["ward"])], gateway: Gateway, request: Request) -> str:
    """The audit trail gets its id, since a name is a user's text."""
    with gateway.record.read() as db:
        note(request.scope, [find_destination(db, destination).id])
    return destination


Named = Annotated[str, Depends(_named)]
Filter = Annotated[str | None, Query(pattern="^[0-9a-f]{32}$")]


@router.get("/destinations")
def list_destinations(gateway: Gateway, paging: Paged) -> Page[d.Destination]:
    with gateway.record.read() as db:
        return paging.page(db, destinations.COUNTED, destinations.present_destinations)


@router.post("/destinations", status_code=201)
def add_destination(body: d.NewDestination, gateway: Gateway, request: Request) -> d.Destination:
    """Allow an address. It gets what happens from this answer on, which alone holds a webhook's new secret."""
    sender_of(body.kind)  # its import can take a second, for which no writer should wait
    with gateway.record.write() as db:
        added = destinations.shown(db, body.name, destinations.add(db, body))
    note(request.scope, [added.id])
    time.sleep(NOTICED_WITHIN_S)
    return added


@router.get("/destinations/{destination}")
def get_destination(destination: Named, gateway: Gateway) -> d.Destination:
    with gateway.record.read() as db:
        return destinations.shown(db, destination)


@router.patch("/destinations/{destination}")
def change_destination(destination: Named, body: d.DestinationChange, gateway: Gateway) -> d.Destination:
    sender_of(get_destination(destination, gateway).kind)  # imported before any writer has to wait for that
    with gateway.record.write() as db:
        destinations.change(db, destination, body)
        return destinations.shown(db, destination)


@router.delete("/destinations/{destination}", status_code=204)
def remove_destination(destination: Named, gateway: Gateway) -> None:
    """With all its deliveries, sent or not."""
    with gateway.record.write() as db:
        destinations.remove(db, destination)


@router.get("/destinations/{destination}/deliveries")
def list_deliveries(
    destination: Named, gateway: Gateway, paging: Paged, status: d.DeliveryStatus | None = None, reading: Filter = None
) -> Page[d.Delivery]:
    with gateway.record.read() as db:
        wanted = {"destination_id": find_destination(db, destination).id, "status": status, "reading_id": reading}
        query = DELIVERIES.where(*(deliveries.c[column] == value for column, value in wanted.items() if value))
        return paging.page(db, query, present_deliveries)


@router.post("/destinations/{destination}/deliveries", status_code=201)
def add_delivery(destination: Named, body: d.NewDelivery, gateway: Gateway) -> d.Delivery:
    """Send a finished reading, whatever the destination's models and events."""
    reading = find_reading(gateway.record, body.reading)
    if reading["state"] == "waiting":
        raise Conflict("The reading is not finished yet.")
    with gateway.record.write() as db:
        its_id, event = find_destination(db, destination, lock=True).id, REVIEWED if reading["review"] else FINISHED
        added = add_deliveries_to(db, its_id, event, [body.reading])
        return present_deliveries(db.execute(DELIVERIES.where(deliveries.c.id.in_(added))).all())[0]


@router.post("/destinations/{destination}/retry")
def retry_deliveries(destination: Named, gateway: Gateway, delivery: Filter = None) -> d.Retried:
    """Try at once all that have failed or wait for another try, or send one `delivery` again."""
    with gateway.record.write() as db:
        return d.Retried(deliveries=destinations.retry(db, destination, delivery))
