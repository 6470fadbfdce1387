"""Readings as the rows of a spreadsheet."""

import io
from collections.abc import Iterable, Iterator, Sequence

from overread.spreadsheets import write_csv
from overread_gateway.readings.queries import Json

_COPIED = ("id", "model", "patient", "order", "source", "status", "state", "unknown", "reason")
_HEADER = ("created", *_COPIED, "first candidate", "probability", "plausible", "similarity", "flagged")
_LAST = ("reviewed label", "review note", "problem", "notice")


def sheet(pages: Iterable[Sequence[Json]], classes: Sequence[str]) -> Iterator[bytes]:
    """A piece for each page, with a column for each of `classes`. Excel needs the mark to read UTF-8."""
    yield _csv([[*_HEADER, *(f"probability of {name}" for name in classes), *_LAST]]).encode("utf-8-sig")
    for page in pages:
        yield _csv(_row(reading, classes) for reading in page).encode(errors="replace")


def _row(reading: Json, classes: Sequence[str]) -> list[object]:
    """An unknown case has no candidates or flag here, since a filter on their columns would lose the warning."""
    if reading["unknown"]:
        reading = {**reading, "candidates": [], "operating_point": None}
    chances = {each["label"]: each["probability"] for each in reading["candidates"]}
    point, review, problem = (reading[name] or {} for name in ("operating_point", "review", "problem"))
    return [
        reading["created"].isoformat(timespec="seconds"),
        *(reading[name] for name in _COPIED),
        *next(iter(chances.items()), (None, None)),
        " | ".join(reading["plausible"]),
        reading["similarity"],
        point.get("flagged"),
        *map(chances.get, classes),
        *(review.get("label"), review.get("note"), problem.get("detail"), reading["notice"]),
    ]


def _csv(rows: Iterable[Sequence[object]]) -> str:
    write_csv(text := io.StringIO(), rows)
    return text.getvalue()
