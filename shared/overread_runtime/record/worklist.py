"""What a reading's row repeats of its finding and its case, so that the worklist's indexes can find it."""

from collections.abc import Mapping
from typing import Any

REVIEWED_KEY = "reviewed-"  # and a case's id: the key under which a review puts that case in a cohort
_STATES = {"queued": "waiting", "running": "waiting", "done": "answered"}
_KEY_BYTES = 200


def state_of(status: str, finding: Mapping[str, Any] | None = None) -> str:
    """Of a reading that nobody has reviewed."""
    return "unknown" if finding and finding["unknown"] else _STATES.get(status, status)


def search_key(text: str) -> bytes:
    """Bytes sort alike in every database, whatever its collation."""
    return text.strip().casefold().encode(errors="replace")[:_KEY_BYTES]


def search_keys(patient: str | None, source: str, order: str | None = None) -> dict[str, bytes | None]:
    name = source.replace("\\", "/").rstrip("/").rpartition("/")[2]
    return {
        "patient_key": search_key(patient) if patient else None,
        "order_key": search_key(order) if order else None,
        "source_key": search_key(name),
    }
