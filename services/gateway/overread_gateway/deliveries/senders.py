"""One sender for each kind of destination, and what it may say of a delivery.

The messages of these errors are stored for admins, and must hold nothing about a patient.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from pydantic import BaseModel

from overread.errors import WrongCall
from overread_gateway.readings.queries import Json, find_reading
from overread_runtime.record.database import AnyRow

if TYPE_CHECKING:
    from overread_gateway.context import Context

Send = Callable[[AnyRow], None]  # takes a row of `deliveries`

# Modules, which are imported when a destination of their kind is first used.
SENDERS = {
    "dicom": "overread_gateway.dicom.sending",
    "webhook": "overread_gateway.deliveries.webhooks",
    "fhir": "overread_gateway.fhir.pushing",
}


class NotSent(Exception):
    pass


class Unreachable(NotSent):
    """Nothing would get through now. All of the destination's deliveries wait, for however long it takes."""

    def __init__(self, problem: str, wait_s: float = 0) -> None:
        super().__init__(problem)
        self.wait_s = wait_s


class TryAgain(NotSent):
    """This delivery did not get through. Others may."""


class Undeliverable(NotSent):
    """Trying again would not help until somebody has changed something."""


class Skipped(NotSent):
    """This reading has nothing for this destination."""


class Sender(Protocol):
    Options: type[BaseModel]  # what a destination's `options` may hold

    def check(self, address: str, secret: str | None) -> str | None:
        """Raise WrongCall unless they fit this kind. Gives the secret to keep."""

    def connect(self, gateway: "Context", destination: AnyRow) -> AbstractContextManager[Send]:
        """For one round of deliveries, in a thread of the destination's own. Every wait needs a timeout.

        A delivery may be sent twice, if the gateway dies between sending it and noting that.
        """


def sender_of(kind: str) -> Sender:
    if kind not in SENDERS:
        raise WrongCall(f"There is no kind of destination {kind!r}. There are: {', '.join(SENDERS)}.")
    return cast(Sender, import_module(SENDERS[kind]))


def reading_of(gateway: "Context", delivery: AnyRow) -> Json:
    """As it stands now."""
    reading = find_reading(gateway.record, delivery.reading_id)
    if reading["state"] == "waiting":
        raise Skipped("Its reading is being tried again, and will have a new delivery.")
    return reading
