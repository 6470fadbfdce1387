"""The audit trail: who read, changed or was refused what. Each entry's hash covers the one before it."""

import hashlib
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic_core import to_json
from sqlalchemy import Connection, insert, select, text, update

from overread_client.audit import Outcome
from overread_runtime.record.schema import audit, audit_head
from overread_runtime.record.statements import Statement

ORIGIN = "0" * 64  # the hash before the first entry
MOST_IDS = 1000  # in one entry. More go on in further entries, whose `calls` is 0

is_id = re.compile("[0-9a-f]{32}").fullmatch

HEAD = select(audit_head.c.number, audit_head.c.hash)
_HOLD_HEAD, _MOVE_HEAD, _ADD = map(Statement, (HEAD.with_for_update(), update(audit_head), insert(audit)))
_FIRST_HEAD = text(f"INSERT INTO audit_head (id, number, hash) VALUES (1, 0, '{ORIGIN}') ON CONFLICT DO NOTHING")


class Entry(NamedTuple):
    """With no key and no person, it was a stranger, a command on the record, or Overread itself."""

    action: str  # a route's name, or another fixed word: never a user's text
    outcome: Outcome
    about: Sequence[str] = ()  # ids of the record. Anything else is dropped
    key: str | None = None  # its id
    person: str | None = None
    status: int | None = None  # of the HTTP answer
    calls: int = 1  # how many like calls it stands for


def append(db: Connection, entries: Iterable[Entry]) -> int:
    """The last entry's number, or 0 for none.

    Call it last in a `Record.write` block: from here to the commit, every other writer of the trail waits.
    """
    if not (entries := list(entries)):
        return 0
    if not (head := _HOLD_HEAD.run(db)):
        db.execute(_FIRST_HEAD)
        head = _HOLD_HEAD.run(db)
    [(number, last)], now_ms, rows = head, time.time_ns() // 10**6, []
    for entry in entries:
        ids = list(filter(is_id, dict.fromkeys(entry.about)))
        for start in range(0, len(ids) or 1, MOST_IDS):
            number += 1
            row = entry._asdict()
            row.update(number=number, time_ms=now_ms, about=" ".join(ids[start : start + MOST_IDS]))
            row["calls"] = 0 if start else entry.calls
            row["hash"] = last = chained(last, presented(row))
            rows.append(row)
    _ADD.run(db, rows)
    _MOVE_HEAD.run(db, [{"number": number, "hash": last}])
    return int(number)


def presented(row: Mapping[Any, Any]) -> dict[str, Any]:
    """An entry as it is exported and hashed. The names and their order may never change."""
    return {
        "number": row["number"],
        "time": datetime.fromtimestamp(row["time_ms"] / 1000, UTC).isoformat(timespec="milliseconds"),
        **{name: row[name] for name in ("key", "person", "outcome", "action", "status", "calls")},
        "about": row["about"].split(" ") if row["about"] else [],
    }


def chained(previous: str, entry: Mapping[str, Any]) -> str:
    return hashlib.sha256(previous.encode() + to_json(entry)).hexdigest()
