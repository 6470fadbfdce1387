import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from overread.plan import Judging, checked
from overread.results import NOTICE
from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.main import SOME_INPUT_FAILED
from overread_cli.output import describe_reading, progress, say, tell, warn
from overread_cli.reading import Sending, read_paths, save_evidence
from overread_client import Client
from overread_client.schemas import Reading


@click.command()
@click.argument("name")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--threshold", type=float, help="The similarity below which a case is unknown.")
@click.option("--sensitivity", type=float, help="Flag so as to catch this share of the positive class.")
@click.option("--prevalence", type=float, help="The positive class's share among the patients read.")
@click.option("--local", is_flag=True, help="Measure on this machine, and send only the numbers.")
@click.option("--evidence", metavar="DIR", type=Path, help="Save each reading's evidence and its pictures here.")
@click.option("--patient", metavar="ID", help="Whose files these are, to find the readings by.")
@click.option("--order", metavar="ID", help="Your order or accession number, likewise.")
@arguments.attributes
@arguments.together
@arguments.as_json
def read(
    name: str,
    paths: Sequence[str],
    local: bool,
    evidence: Path | None,
    patient: str | None,
    order: str | None,
    attributes: dict[str, str],
    together: bool,
    as_json: bool,
    **asked: float | None,
) -> None:
    """Read each file, or each row of a table, with the model NAME or NAME@2."""
    arguments.require_some(paths)
    judging, complete = checked(Judging, **asked), True
    warnings: dict[str, None] = {}
    # On a terminal, the readings themselves show the progress.
    with Connection() as gateway, progress(quiet=sys.stdout.isatty()) as show:
        for reading in read_paths(
            gateway, name, paths, judging, show, Sending(attributes, together, local, patient, order)
        ):
            complete &= reading.status == "done"
            warnings |= dict.fromkeys(reading.warnings)
            tell(reading, as_json, describe_reading)
            if evidence and isinstance(reading, Reading) and reading.status == "done":
                saved = save_evidence(gateway.call(partial(Client.evidence, reading_id=reading.id)), reading, evidence)
                if not as_json:
                    say(f"  evidence: {', '.join(map(str, saved))}")
    for warning in warnings:
        warn(f"Warning: {warning}")
    if not as_json:
        say(NOTICE)
    sys.exit(0 if complete else SOME_INPUT_FAILED)
