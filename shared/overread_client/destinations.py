"""The gateway's objects for destinations and deliveries, and their routes as methods."""

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, StringConstraints

from overread.objects import Object
from overread_client.schemas import Id, Name, Request, Text

if TYPE_CHECKING:
    from overread_client.client import Client

Kind = Literal["webhook", "fhir", "dicom"]
Event = Literal["reading.finished", "reading.reviewed"]
DeliveryStatus = Literal["pending", "delivered", "skipped", "failed"]
Secret = Annotated[str, StringConstraints(pattern=r"^[!-~]([ -~]{0,8190}[!-~])?$")]
Models = Annotated[list[Name], Field(min_length=1, max_length=1000)]
Events = Annotated[list[Event], Field(max_length=10)]


class NewDestination(Request):
    name: Name = Field(examples=["ward"])
    kind: Kind
    address: Text = Field(examples=["https://ward.example.org/hooks"])
    models: Models | None = Field(None, description="Only readings of these. By default, of all.")
    events: Events | None = Field(None, description="By default both, and for a PACS the first. Empty for none.")
    options: dict[str, Any] = Field({}, description="Those of its kind.")
    secret: Secret | None = Field(None, repr=False, description="A webhook's is made if none is given.")


class DestinationChange(Request):
    """Only what is given changes."""

    address: Text | None = None
    models: Models | None = Field(None, description="Null for all.")
    events: Events | None = None
    options: dict[str, Any] | None = Field(None, description="They replace those of the same names. Null removes one.")
    secret: Secret | None = Field(None, repr=False)
    paused: bool | None = Field(None, description="Deliveries to a paused destination wait.")


class Destination(Object):
    id: Id
    name: str
    kind: Kind
    address: str
    models: list[str] | None
    events: list[Event]
    options: dict[str, Any]
    paused: bool
    pending: int
    failed: int
    problem: str | None = Field(description="Why nothing got through the last time.")
    created: datetime
    secret: str | None = Field(None, description="Only when it has just been made.")


class NewDelivery(Request):
    reading: Id


class Delivery(Object):
    id: Id = Field(description="A webhook's `webhook-id`.")
    destination: str
    reading: Id
    event: Event
    status: DeliveryStatus
    attempts: int
    due: datetime | None = Field(description="The earliest that it is tried next.")
    ended: datetime | None
    problem: str | None
    created: datetime


class Retried(Object):
    deliveries: int


class Destinations:
    """For an admin's client."""

    def __init__(self, client: "Client") -> None:
        self._client = client

    def add(self, new: NewDestination) -> Destination:
        return self._client._call(Destination, "POST", "destinations", json=new.model_dump())

    def all(self) -> Iterator[Destination]:
        return self._client._pages(Destination, "destinations")

    def change(self, name: str, change: DestinationChange) -> Destination:
        body = change.model_dump(exclude_unset=True)
        return self._client._call(Destination, "PATCH", "destinations", name, json=body)

    def remove(self, name: str) -> None:
        self._client._send("DELETE", "destinations", name)

    def deliveries(self, name: str, status: str | None = None, reading: str | None = None) -> Iterator[Delivery]:
        """Newest first."""
        path = ("destinations", name, "deliveries")
        return self._client._pages(Delivery, *path, status=status, reading=reading, newest=True)

    def send(self, name: str, reading_id: str) -> Delivery:
        """Queue a reading, such as one from before the destination was added."""
        return self._client._call(Delivery, "POST", "destinations", name, "deliveries", json={"reading": reading_id})

    def retry(self, name: str, delivery: str | None = None) -> int:
        """Try one delivery again at once, or all that have failed or wait."""
        one = {"delivery": delivery} if delivery else {}
        return self._client._call(Retried, "POST", "destinations", name, "retry", params=one).deliveries
