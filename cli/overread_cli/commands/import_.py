from pathlib import Path

import click

from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.output import describe_model, tell


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--name", help="The model's name here.  [default: the file's, without its suffix]")
@click.option("--live", is_flag=True, help="Make this version live. A name's first version always is.")
@arguments.as_json
def import_(file: Path, name: str | None, live: bool, as_json: bool) -> None:
    """Add the model in a FILE that another site has exported."""
    with Connection() as gateway:
        model = gateway.call(
            lambda client: client.custody.import_model(name or file.stem.partition("@")[0], file, live)
        )
    tell(model, as_json, describe_model)
