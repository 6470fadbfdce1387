import base64
from pathlib import Path

import click

from overread.results import NOTICE
from overread_cli.connection import Connection
from overread_cli.output import say


@click.command()
@click.argument("reading_id", metavar="READING")
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), metavar="DIR")
def evidence(reading_id: str, out: Path) -> None:
    """Save the pictures, maps and numbers behind a reading. `read --json` gives its id."""
    with Connection() as gateway:
        found = gateway.call(lambda client: client.evidence(reading_id))
    out.mkdir(parents=True, exist_ok=True)
    files = {f"{name}.png": uri for name, uri in found.pictures.items()} | found.files
    for name, uri in files.items():
        (out / Path(name).name).write_bytes(base64.b64decode(uri.partition(",")[2]))
    (out / "evidence.json").write_text(found.model_dump_json(indent=1, exclude={"pictures", "files"}), "utf-8")
    say(f"Wrote {', '.join([*files, 'evidence.json'])} to {out}\n{NOTICE}")
