"""Photos that wait in the outbox of a capture service which shares this home folder."""

import re
from contextlib import suppress
from pathlib import Path

from pydantic_core import to_json

from overread.home import home


def waiting_for(patient: str) -> list[Path]:
    """By their bytes, since one whose writing broke off is no JSON."""
    theirs, found = re.compile(b'"patient":' + re.escape(to_json(patient))), []
    for path in (home(create=False) / "outbox").glob("*/*"):
        with suppress(FileNotFoundError):  # it has just been delivered
            found += [path] if theirs.search(path.read_bytes()) else []
    return found
