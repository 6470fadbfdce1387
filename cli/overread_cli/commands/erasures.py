from pathlib import Path

import click

from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.output import say, warn


@click.command()
@click.option(
    "--ledger",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the ledger instead, for `overread restore --erasures`.",
)
@arguments.as_json
def erasures(ledger: Path | None, as_json: bool) -> None:
    """Show each erasure and how far it has come."""
    from overread_cli.losses import describe_erasure

    with Connection() as gateway:
        if ledger:
            ledger.write_text(gateway.call(lambda client: client.custody.ledger()).model_dump_json())
            warn(f"Wrote {ledger}")
            return
        for erasure in gateway.call(lambda client: list(client.custody.erasures())):
            click.echo(erasure.model_dump_json()) if as_json else say(describe_erasure(erasure))
