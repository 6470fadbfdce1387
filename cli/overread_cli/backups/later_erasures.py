"""Find out who was erased after a backup was made. If that cannot be known, the backup is not restored."""

import json
from collections.abc import Sequence
from pathlib import Path

from overread.errors import WrongCall
from overread_cli.backups.archive import Header
from overread_cli.backups.taking import BESIDE
from overread_cli.output import warn
from overread_client.custody import Entry, Ledger
from overread_gateway.erasure import ledger
from overread_runtime.backends import Backends
from overread_runtime.record import site
from overread_runtime.record.database import Conflict


def find_entries(
    backends: Backends, header: Header, folder: Path | None, given: Sequence[Path], vouched_for: bool
) -> list[Entry]:
    """From every ledger within reach. One that has travelled with the backup may be as old as it, so is no proof."""
    in_place = [
        *ledger.own_copies(backends),
        *(ledger.Copy.at(each) for each in map(Path, header.ledgers) if each.is_dir()),
    ]
    travelled = [ledger.Copy.at(folder / BESIDE)] if folder and (folder / BESIDE).is_dir() else []
    with backends.record.read() as db:
        entries, marks = ledger.entries_in(db), {None, site.installation(db)}
    marks = marks.union(*(copy.marks() for copy in in_place))
    if not (given or vouched_for or header.installation in marks):
        raise Conflict(
            f"Patients may have been erased since this backup of {header.created:%Y-%m-%d %H:%M} UTC, and no current "
            "ledger of its erasures is within reach. Nothing was changed. Give one with --erasures: the file from "
            f"`overread erasures --ledger FILE`, the old home's folder `erasures`, or the folder `{BESIDE}` beside the "
            "newest backup. If you know that nobody has been erased since, give --no-later-erasures."
        )
    entries += [entry for copy in (*in_place, *travelled) for entry in copy.entries()]
    return entries + [entry for path in given for entry in _given(path, header)]


def _given(path: Path, header: Header) -> list[Entry]:
    try:
        if path.is_dir():
            copy = ledger.Copy.at(next((path / each for each in (BESIDE, "erasures") if (path / each).is_dir()), path))
            marks, entries = copy.marks(), list(copy.entries())
        else:
            whole = Ledger.model_validate(json.loads(path.read_bytes()))  # which takes UTF-16 and a BOM too
            marks, entries = {whole.installation}, whole.erasures
    except (ValueError, RecursionError):
        marks, entries = set(), []
    if not (marks or entries):
        raise WrongCall(f"{path} is not a ledger of erasures. Nothing was changed.")
    if marks and header.installation not in marks:
        warn(f"Warning: {path} is another installation's. That is right only if it was restored from this one.")
    return entries
