from pathlib import Path

import click

from overread_cli.connection import Connection
from overread_cli.output import warn


@click.command()
@click.argument("name")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="Where to write it.")
@click.option("--with-cases", is_flag=True, help="Let the file hold the features and labels of its cases.")
def export(name: str, out: Path, with_cases: bool) -> None:
    """Write the model NAME or NAME@2 as one file, for another site to import.

    It holds no patient's data. A model that cannot read without its cases is refused, unless --with-cases.
    """
    with Connection() as gateway:
        content = gateway.call(lambda client: client.custody.export_model(name, with_cases))
    out.parent.mkdir(parents=True, exist_ok=True)
    out.touch(mode=0o600 if with_cases else 0o666)
    out.write_bytes(content)
    held = "the features and labels of its cases, so guard it as patients' data" if with_cases else "no patient's data"
    warn(f"Wrote {out}. It holds {held}.")
