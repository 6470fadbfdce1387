import json
from pathlib import Path

import click

from overread_cli import arguments
from overread_cli.output import say, warn


@click.group()
def weights() -> None:
    """Add and list the weights of optional vision models, directly on the record."""


@weights.command()
@click.argument("name")
@click.option(
    "--from", "folder", type=click.Path(exists=True, path_type=Path), metavar="DIR", help="Instead of downloading."
)
@arguments.as_json
def add(name: str, folder: Path | None, as_json: bool) -> None:
    """Store a vision model, such as dinov2-small. Image models trained from then on may use it."""
    from overread.learned.weights import HomeFolder, obtain
    from overread_runtime.backends import open_backends

    pin, content = obtain(name.removeprefix("facebook/"), folder)
    for keeper in (open_backends().weights, HomeFolder()):
        keeper.add(pin, content)
    say(json.dumps({"weights": pin}) if as_json else f"Added {pin}. Train again to use it.")


@weights.command("list")
@arguments.as_json
def list_(as_json: bool) -> None:
    """Show each stored vision model with its hash."""
    from overread_runtime.backends import open_backends

    if not (pins := open_backends().weights.pins()):
        warn("There is no vision model. `overread weights add dinov2-small` stores one.")
    for pin in pins:
        say(json.dumps({"weights": pin}) if as_json else pin)
