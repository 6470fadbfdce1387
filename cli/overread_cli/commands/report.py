from pathlib import Path

import click

from overread.errors import WrongCall
from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.files import write
from overread_cli.output import progress


@click.command()
@click.argument("name")
@click.option("--out", type=arguments.OUT_FILE, metavar="FILE", help="Where to write the report, as one HTML file.")
@click.option(
    "--export", type=arguments.OUT_FILE, metavar="FILE", help="Where to write the CSV files behind it, as one zip."
)
def report(name: str, out: Path | None, export: Path | None) -> None:
    """Write the report of the model NAME or NAME@2."""
    if not (out or export):
        raise WrongCall("Give --out FILE for the report, --export FILE for its data, or both.")
    with Connection(expected=["train-quick"]) as gateway:
        model = gateway.call(lambda client: client.model(name))
        version = f"{model.name}@{model.version}"
        for path, step, fetch in (
            (out, "drawing the report", lambda client: client.report(version).encode()),
            (export, "gathering its tables", lambda client: client.export(version)),
        ):
            if path:
                with progress() as show:
                    show(step, 0, 0)
                    content = gateway.call(fetch)
                write(path, content)
