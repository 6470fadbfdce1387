from datetime import datetime
from pathlib import Path
from typing import Any, get_args

import click

from overread.results import NOTICE
from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.output import describe_reading, say, warn
from overread_client import Client
from overread_client.schemas import State


@click.command()
@click.argument("model", required=False, metavar="[NAME]")
@click.option("--patient", metavar="ID", help="Only this patient's.")
@click.option("--order", metavar="ID", help="Only this order's.")
@click.option("--state", type=click.Choice(get_args(State)), multiple=True, help="Only those in this state.")
@click.option("--since", type=click.DateTime(), metavar="DATE", help="Only those made from this day or time on.")
@click.option("--until", type=click.DateTime(), metavar="DATE", help="Only those made before it.")
@click.option("--out", metavar="FILE", type=Path, help="Write them as CSV for a spreadsheet; - is stdout.")
@arguments.as_json
def readings(out: Path | None, as_json: bool, **filters: Any) -> None:
    """List stored readings, or export them as CSV."""
    filters = {name: v.astimezone().isoformat() if isinstance(v, datetime) else v for name, v in filters.items()}

    def export(client: Client) -> None:
        with click.open_file(str(out), "wb", atomic=True) as file:
            file.writelines(client.readings_csv(**filters))

    with Connection() as gateway:
        if out:
            gateway.call(export)
            return None if str(out) == "-" else warn(f"Wrote {out}.")
        for each in gateway.stream(lambda client: client.readings(**filters)):
            line = f"{each.created.astimezone():%Y-%m-%d %H:%M}  {each.model}  {describe_reading(each)}"
            click.echo(each.model_dump_json()) if as_json else say(line)
    return None if as_json else say(NOTICE)
