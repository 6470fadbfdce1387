from pathlib import Path

import click

from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.files import write
from overread_cli.output import tell_all


@click.command()
@click.option("--ledger", type=arguments.OUT_FILE, metavar="FILE", help="Write the ledger, for `restore --erasures`.")
@arguments.as_json
def erasures(ledger: Path | None, as_json: bool) -> None:
    """Show each erasure and how far it has come."""
    from overread_cli.losses import describe_erasure

    with Connection() as gateway:
        if ledger:
            write(ledger, gateway.call(lambda client: client.custody.ledger()).model_dump_json().encode())
        else:
            found = gateway.call(lambda client: list(client.custody.erasures()))
            tell_all(found, as_json, describe_erasure, "Nothing has been erased.")
