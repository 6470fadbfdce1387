"""Follow the chain of hashes, in the record or in an export."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, TypeVar

from pydantic_core import from_json
from sqlalchemy import func, select

from overread_client.audit import Verification
from overread_runtime.auditing import exporting
from overread_runtime.auditing.witness import Checkpoint, Witness
from overread_runtime.record import Record
from overread_runtime.record.audit import ORIGIN, chained, presented
from overread_runtime.record.schema import audit, audit_head

T = TypeVar("T")

_START = Checkpoint(0, ORIGIN)
_UNREADABLE = (ValueError, TypeError, KeyError, AttributeError, OverflowError, OSError)


def verify_record(record: Record, given: Sequence[str] = ()) -> Verification:
    witness = Witness(record)
    known = {Checkpoint.of(each): "the checkpoint that was given" for each in given}
    if seen := witness.last():  # before the trail is read, which may be growing
        known[seen] = f"the checkpoint in {witness.path}"
    ends = (audit_head.c.number, audit_head.c.hash, func.max(audit.c.number))
    with record.read() as db:
        number, its_hash, last = db.execute(select(*(select(each).scalar_subquery() for each in ends))).one()
    head = Checkpoint(number, its_hash) if number else _START
    rows = chain.from_iterable(exporting.stored(record, -(2**62), last or 0))
    found = _follow(
        rows, lambda row: {**presented(row), "hash": row["hash"]}, _START, {head: "the record's head", **known}
    )
    if found.intact and found.entries > head.number:
        return _with_fault(found, f"The entries after number {head.number} were not written by Overread.")
    if found.intact:
        witness.advance()
    return found


def verify_export(lines: Iterable[bytes], given: Sequence[str] = ()) -> Verification:
    """An export that does not start with the first entry needs the checkpoint of the entry before its own first."""
    known = {Checkpoint.of(each): "the checkpoint that was given" for each in given}
    last: dict[str, Any] = {}

    def read(line: bytes) -> dict[str, Any]:
        nonlocal last
        last = dict(from_json(line.removeprefix(b"\xef\xbb\xbf")))
        return last

    filled = (line for line in lines if line.strip())
    start = _START
    if first := next(filled, None):
        with suppress(*_UNREADABLE):
            start = next((each for each in known if each.number == read(first)["number"] - 1), _START)
    found = _follow(chain([first] if first else [], filled), read, start, known)
    if found.intact and last.get("action") != exporting.ACTION:
        return _with_fault(found, "The file's end is cut off: an export ends with its own entry.")
    return found


def _follow(
    items: Iterable[T], read: Callable[[T], dict[str, Any]], start: Checkpoint, known: dict[Checkpoint, str]
) -> Verification:
    sound, ahead = start, sorted(each for each in known if each.number > start.number)

    def result(fault: str | None = None) -> Verification:
        return Verification(intact=not fault, entries=sound.number - start.number, checkpoint=str(sound), fault=fault)

    for item in items:
        number = sound.number + 1
        try:
            entry = read(item)
            its_hash = entry.pop("hash")
            if entry["number"] != number:
                return result(f"Entry {number} is missing or out of place: in its place is number {entry['number']}.")
        except _UNREADABLE:
            return result(f"Entry {number} cannot be read.")
        if its_hash != chained(sound.hash, entry):
            return result(f"Entry {number} has been changed.")
        while ahead and ahead[0].number == number:
            if (checkpoint := ahead.pop(0)).hash != its_hash:
                return result(f"The trail has been written anew: entry {number} is not that of {known[checkpoint]}.")
        sound = Checkpoint(number, its_hash)
    if ahead:
        return result(f"The end is cut off after entry {sound.number}: {known[ahead[-1]]} is at {ahead[-1].number}.")
    return result()


def _with_fault(found: Verification, fault: str) -> Verification:
    return found.model_copy(update={"intact": False, "fault": fault})
