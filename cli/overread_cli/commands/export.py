from pathlib import Path

import click

from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.files import write
from overread_cli.output import warn


@click.command()
@click.argument("name")
@click.option("--out", type=arguments.OUT_FILE, required=True, metavar="FILE", help="Where to write it.")
@click.option("--with-cases", is_flag=True, help="Let the file hold the features and labels of its cases.")
def export(name: str, out: Path, with_cases: bool) -> None:
    """Write the model NAME or NAME@2 as one file, for another site to import.

    It holds no patient's data. A model that cannot read without its cases is refused, unless --with-cases.
    """
    with Connection() as gateway:
        content = gateway.call(lambda client: client.custody.export_model(name, with_cases))
    write(out, content, private=with_cases)
    held = "the features and labels of its cases, so guard it as patients' data" if with_cases else "no patient's data"
    warn(f"It holds {held}.")
