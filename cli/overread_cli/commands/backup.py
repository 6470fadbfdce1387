import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from overread.errors import OverreadError, WrongCall
from overread.tables.names import some_of
from overread_cli import arguments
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

    path = None if file == "-" else Path(file).expanduser().resolve()
    if path and (path.is_dir() or file.endswith("/")):
        path /= time.strftime("overread-%Y%m%d-%H%M%S.tar", time.gmtime())
    if path and path.exists() and not (replace and path.is_file()):
        raise WrongCall(f"{path} exists. Choose another name, or give --replace.")
    if not path and (as_json or sys.stdout.isatty()):
        raise WrongCall("With -, the backup itself goes to stdout: redirect it, and leave out --json.")
    backends = open_backends(as_it_is=True)
    with _written(path) as output, progress() as show:
        end = take(backends, output, path and path.parent, show)
    backends.record.close()
    warn(f"Wrote {path or 'the backup'}: {end.rows.get('cases', 0):,} cases and {end.files:,} files.")
    if as_json:
        click.echo(json.dumps({"file": str(path), **end.model_dump()}))
    if end.missing:
        lost = f"{len(end.missing)} artifacts are absent or damaged in the store: {some_of(end.missing)}"
        raise OverreadError(f"{lost}. The backup holds everything else.")


@contextmanager
def _written(path: Path | None) -> Iterator[IO[bytes]]:
    """For its owner's eyes only, and under its name only once it is whole and durable."""
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    from tempfile import NamedTemporaryFile

    from overread_runtime.stores import sync_folder

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}.", suffix=".partial", delete=False) as draft:
        try:
            yield draft
            draft.flush()
            os.fsync(draft.fileno())
            Path(draft.name).replace(path)
        finally:
            Path(draft.name).unlink(missing_ok=True)
    sync_folder(path.parent)
