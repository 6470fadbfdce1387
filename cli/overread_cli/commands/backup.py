import json
import sys
import time
from pathlib import Path

import click

from overread.errors import OverreadError, WrongCall
from overread.tables.names import some_of
from overread_cli import arguments
from overread_cli.files import STDOUT, written
from overread_cli.output import progress, warn


@click.command()
@click.argument("file", type=click.Path(allow_dash=True))
@click.option("--replace", is_flag=True, help="Write over a FILE that exists, once the new one is whole.")
@arguments.as_json
def backup(file: str, replace: bool, as_json: bool) -> None:
    """Write the record and the artifacts to one FILE, directly and while the services run.

    FILE may be a folder, for a name with the time in it, or - for stdout. It holds patients' data, unencrypted.
    """
    from overread_cli.backups.taking import take
    from overread_runtime.backends import open_backends
    from overread_runtime.stores import sync_folder

    path = None if file == "-" else Path(file).expanduser().resolve()
    if path and (path.is_dir() or file.endswith("/")):
        path /= time.strftime("overread-%Y%m%d-%H%M%S.tar", time.gmtime())
    if path and path.exists() and not (replace and path.is_file()):
        raise WrongCall(f"{path} exists. Choose another name, or give --replace.")
    if not path and (as_json or sys.stdout.isatty()):
        raise WrongCall("With -, the backup itself goes to stdout: redirect it, and leave out --json.")
    backends = open_backends(as_it_is=True)
    with written(path or STDOUT, private=True) as output, progress() as show:
        end = take(backends, output, path and path.parent, show)
    backends.record.close()
    if path:
        sync_folder(path.parent)
    warn(f"Wrote {path or 'the backup'}: {end.rows.get('cases', 0):,} cases and {end.files:,} files.")
    if as_json:
        click.echo(json.dumps({"file": str(path), **end.model_dump()}))
    if end.missing:
        lost = f"{len(end.missing)} artifacts are absent or damaged in the store: {some_of(end.missing)}"
        raise OverreadError(f"{lost}. The backup holds everything else.")
