from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from overread.errors import WrongCall
from overread.results import NOTICE
from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.files import tell_written, written
from overread_cli.output import describe_reading, say, tell_all, when
from overread_client import Client
from overread_client.schemas import Reading, State


@click.command()
@click.argument("model", required=False, metavar="[NAME]")
@click.option("--patient", metavar="ID", help="Only this patient's.")
@click.option("--order", metavar="ID", help="Only this order's.")
@click.option("--state", type=click.Choice(get_args(State)), multiple=True, help="Only those in this state.")
@arguments.period
@click.option(
    "--out", metavar="FILE", type=arguments.OUT_FILE, help="Write them as CSV for a spreadsheet; - is stdout."
)
@arguments.as_json
def readings(out: Path | None, as_json: bool, **filters: Any) -> None:
    """List the stored readings of the model NAME or of all, oldest first, or export them as CSV."""
    if out and as_json:
        raise WrongCall("--out writes CSV. For JSON, leave it out and redirect the output.")
    filters = {name: given.isoformat() if isinstance(given, datetime) else given for name, given in filters.items()}

    def export(path: Path, client: Client) -> None:
        with written(path, private=True) as file:
            file.writelines(client.readings_csv(**filters))

    with Connection() as gateway:
        if out:
            gateway.call(partial(export, out))
            return tell_written(out)
        tell_all(gateway.stream(lambda client: client.readings(**filters)), as_json, _describe, "No reading fits.")
    return None if as_json else say(NOTICE)


def _describe(each: Reading) -> str:
    about = [each.patient and f"patient {each.patient}", each.order and f"order {each.order}"]
    state = f"{each.state}: {each.review.label}" if each.review and each.review.label else each.state
    line = "  ".join(filter(None, [each.id, when(each.created), each.model, *about, state]))
    return f"{line}\n  {describe_reading(each)}"
