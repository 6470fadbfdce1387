"""Readings as messages that are signed as Standard Webhooks says."""

import base64
import binascii
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from pydantic_core import to_json
from standardwebhooks.webhooks import Webhook

from overread.errors import WrongCall
from overread_gateway.context import Context
from overread_gateway.deliveries.calling import Options as Options
from overread_gateway.deliveries.calling import check_address, open_line
from overread_gateway.deliveries.senders import Send, TryAgain, reading_of
from overread_runtime.record.database import AnyRow
from overread_runtime.record.schema import created

_PREFIX = "whsec_"


def check(address: str, secret: str | None) -> str:
    """Several secrets, apart by spaces, each sign a message, so that a receiver can change over without a gap."""
    check_address(address)
    if secret is None:
        return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    for each in secret.split():
        try:
            size = len(base64.b64decode(each.removeprefix(_PREFIX), validate=True))
        except binascii.Error:
            size = 0
        if not 24 <= size <= 64:
            raise WrongCall(
                f"A webhook's secret is {_PREFIX} and 24 to 64 bytes in base64. Give none to have one made."
            )
    return secret


@contextmanager
def connect(gateway: Context, destination: AnyRow) -> Iterator[Send]:
    signers = [Webhook(secret) for secret in destination.secret.split()]

    def send(delivery: AnyRow) -> None:
        reading = reading_of(gateway, delivery)
        reading["neighbours"] = []  # they are other patients
        happened, now = datetime.fromtimestamp(created(delivery.id), UTC), datetime.now(UTC)
        body = to_json({"type": delivery.event, "timestamp": happened, "data": reading})
        headers = {
            "Content-Type": "application/json",
            "webhook-id": delivery.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(signer.sign(delivery.id, now, body) for signer in signers),
        }
        answer = line.call("POST", destination.address, content=body, headers=headers)
        if not answer.is_success:
            raise TryAgain(f"It answered {answer.status}.")

    with open_line(Options(**destination.options)) as line:
        yield send
