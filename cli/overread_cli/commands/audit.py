import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from overread_cli import arguments
from overread_cli.files import tell_written, written
from overread_cli.main import SOME_INPUT_FAILED
from overread_cli.output import say, tell_all, warn, when

if TYPE_CHECKING:
    from overread_client.audit import AuditEntry
    from overread_runtime.record import Record

_SHOWN_IDS = 3


def _record() -> "Record":
    from overread_runtime.backends import open_backends

    if os.environ.get("OVERREAD_URL"):
        warn("This is the record that the settings here name. For the gateway at OVERREAD_URL, use its /v1/audit.")
    return open_backends().record


@click.group()
def audit() -> None:
    """List, export and verify the audit trail, directly on the record."""


@audit.command("list")
@click.option("--who", help="A username, a key's name, or the id of either.")
@click.option("--patient", metavar="ID", help="Only about this patient's cases, readings and files.")
@click.option("--about", metavar="ID", help="Only about this reading, case, key or the like.")
@click.option("--model", metavar="NAME", help="Only about this model.")
@click.option("--cohort", metavar="NAME", help="Only about this cohort.")
@click.option("--outcome", type=click.Choice(["read", "changed", "refused", "failed"]))
@click.option("--action", metavar="NAME", help="Such as get_reading.")
@arguments.period
@arguments.limit
@arguments.as_json
def list_(limit: int, as_json: bool, **given: Any) -> None:
    """Show who read, changed or was refused what, newest first."""
    from overread_client.audit import AuditSearch
    from overread_runtime.auditing.searching import search
    from overread_runtime.record.audit import Entry, append

    asked, record = arguments.checked(AuditSearch, {**given, "newest": True, "names": not as_json}), _record()
    with record.write() as db:
        append(db, [Entry("search_audit", "read")])
    names: dict[str, str] = {}

    def entries() -> "Iterator[AuditEntry]":
        while True:
            with record.read() as db:
                page = search(db, asked.model_copy(update={"limit": min(limit + 1, 1000)}))
            names.update(page.names)
            yield from page.items
            if page.next_cursor is None:
                return
            asked.cursor = page.next_cursor

    tell_all(entries(), as_json, lambda entry: _in_words(entry, names), "No entry fits.", limit)


def _in_words(entry: "AuditEntry", names: dict[str, str]) -> str:
    who = entry.person or entry.key or "-"
    about = [names.get(each) or each for each in entry.about[:_SHOWN_IDS]]
    about += [f"and {len(entry.about) - _SHOWN_IDS} more"] if len(entry.about) > _SHOWN_IDS else []
    action = f"{entry.action} x{entry.calls}" if entry.calls > 1 else entry.action
    columns = (entry.number, when(entry.time), names.get(who) or who, entry.outcome, action, " ".join(about))
    return "  ".join(map(str, columns)).rstrip()


@audit.command()
@click.option("--out", type=arguments.OUT_FILE, default="-", metavar="FILE", help="[default: stdout]")
@click.option("--after", type=click.IntRange(0, 2**62), default=0, metavar="N", help="An earlier export's last number.")
def export(out: Path, after: int) -> None:
    """Write the entries as JSON lines, which hold only opaque ids and can be verified anywhere."""
    from overread_runtime.auditing import exporting
    from overread_runtime.record.audit import Entry, append

    record = _record()
    with record.write() as db:
        last = append(db, [Entry(exporting.ACTION, "read")])
    with written(out) as file:
        file.writelines(exporting.exported(record, after, last))
    tell_written(out)


@audit.command()
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--checkpoint", "checkpoints", multiple=True, metavar="N:HASH", help="One that you have kept.")
@arguments.as_json
def verify(file: IO[bytes] | None, checkpoints: tuple[str, ...], as_json: bool) -> None:
    """Check the record's trail, or an exported FILE. The exit status is 1 if it has been tampered with."""
    from overread_client.audit import CHECKPOINT_PATTERN
    from overread_runtime.auditing.verifying import verify_export, verify_record

    if not all(re.match(CHECKPOINT_PATTERN, each) for each in checkpoints):
        raise click.BadParameter("A checkpoint is an entry's number, a colon and its hash.", param_hint="--checkpoint")
    found = verify_export(file, checkpoints) if file else verify_record(_record(), checkpoints)
    if as_json:
        click.echo(found.model_dump_json())
    elif found.intact:
        say(f"The trail is intact, with {found.entries:,} entries. Keep this checkpoint elsewhere:\n{found.checkpoint}")
    else:
        say(f"The trail is NOT intact. {found.fault}")
    sys.exit(0 if found.intact else SOME_INPUT_FAILED)
