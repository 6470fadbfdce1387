"""Have FHIR bundles read by a table model."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from overread.errors import Rejected
from overread.results import Reading
from overread_cli.connection import Connection
from overread_client import Client, GatewayError
from overread_client.health_record import HealthRecord


def read_bundles(gateway: Connection, model: str, paths: Sequence[str], asked: Mapping[str, Any]) -> Iterator[Reading]:
    """`asked` has the patient, the order and how to judge."""
    query = {name: value for name, value in asked.items() if value is not None}

    def read(client: Client, sent: tuple[str, str]) -> Reading:
        path, key = sent
        try:
            return HealthRecord(client).read(model, Path(path).read_bytes(), key, source=path, **query)
        except OSError as error:
            return Rejected(path, "unreadable", f"{error.strerror}.").reading
        except GatewayError as error:
            if error.code != "wrong-bundle" and error.status != 413:
                raise
            return Rejected(path, error.code, str(error)).reading

    return gateway.each(read, ((path, secrets.token_hex(16)) for path in paths))
