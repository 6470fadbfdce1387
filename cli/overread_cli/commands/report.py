from pathlib import Path

import click

from overread.errors import WrongCall
from overread_cli.connection import Connection
from overread_cli.output import warn

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("name")
@click.option("--out", type=_FILE, help="Where to write the report, as one HTML file.")
@click.option("--export", type=_FILE, help="Where to write the CSV files behind it, as one zip.")
def report(name: str, out: Path | None, export: Path | None) -> None:
    """Write the report of the model NAME or NAME@2."""
    if not (out or export):
        raise WrongCall("Give --out FILE for the report, --export FILE for its data, or both.")
    with Connection(expected=["train-quick"]) as gateway:
        model = gateway.call(lambda client: client.model(name))
        version = f"{model.name}@{model.version}"
        if out:
            _write(out, gateway.call(lambda client: client.report(version)).encode())
        if export:
            _write(export, gateway.call(lambda client: client.export(version)))


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    warn(f"Wrote {path}")
