import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from overread.errors import OverreadError, WrongCall
from overread_cli import arguments
from overread_cli.output import progress, warn, when


@click.command()
@click.argument("file", type=click.Path(exists=True, allow_dash=True, path_type=Path))
@click.option("--check", is_flag=True, help="Only check that the backup is whole.")
@click.option("--replace", is_flag=True, help="Discard all that the record holds now, but for its erasures.")
@click.option(
    "--erasures",
    "ledgers",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A current ledger of erasures, if none is within reach.",
)
@click.option("--no-later-erasures", is_flag=True, help="Vouch that nobody has been erased since the backup.")
@arguments.as_json
def restore(
    file: Path, check: bool, replace: bool, ledgers: tuple[Path, ...], no_later_erasures: bool, as_json: bool
) -> None:
    """Restore a backup, with the services stopped. Erased patients stay erased.

    It goes where the OVERREAD_ settings point. FILE may be - for stdin.
    """
    from overread_cli.awaiting import await_training
    from overread_cli.backups import restoring
    from overread_cli.backups.archive import Reader
    from overread_cli.backups.later_erasures import find_entries
    from overread_cli.losses import withdrawals
    from overread_runtime.backends import open_backends
    from overread_runtime.record.schema import REVISION

    losses, waits = [], False
    with _opened(file) as (content, folder):
        backup = Reader(content, str(file))
        backup.check()
        if backup.header.revision > int(REVISION):
            raise OverreadError(f"{file} was written by Overread {backup.header.release}. Upgrade this one first.")
        if not check:
            backends = open_backends(as_it_is=True)
            with restoring.undisturbed(backends), progress() as show:
                if not replace:
                    restoring.refuse_to_overwrite(backends)
                backends.record.migrate()
                entries = find_entries(backends, backup.header, folder, ledgers, no_later_erasures)
                losses = restoring.restore(backends, backup, entries, folder, show)
            backends.record.close()
            waits = backends.record.sqlite
    header, end = backup.header, backup.end
    what = f"{end.rows.get('cases', 0):,} cases and {end.files:,} files, as of {when(header.created)}"
    warn(f"{file} is whole: {what}." if check else f"Restored {what}.")
    if losses:
        erased = sum(each.counts.get("cases", 0) for each in losses)
        lines = [line for each in losses for line in withdrawals(each)]
        warn("\n".join([f"Cases among them that were erased later, and stay erased: {erased:,}.", *lines]))
    if end.missing:
        warn(f"Warning: {len(end.missing)} artifacts were absent or damaged when the backup was made.")
    if header.revision < int(REVISION) and not check:
        warn("It is from an earlier release. `overread upgrade` says whether a model needs training again.")
    if as_json:
        erasures = [each.model_dump() for each in losses]
        click.echo(json.dumps({**header.model_dump(mode="json"), **end.model_dump(), "erasures": erasures}))
    if waits and (jobs := [model.job for each in losses for model in each.models if model.job]):
        await_training(jobs)


@contextmanager
def _opened(file: Path) -> Iterator[tuple[IO[bytes], Path | None]]:
    """With the folder that it lies in. It is read twice, so a pipe is first copied to a file with no name."""
    if file.is_dir():
        if len(inside := list(file.glob("*.tar"))) != 1:
            raise WrongCall(f"{file} is a folder with {len(inside)} backups. Name the one to restore.")
        file = inside[0]
    if str(file) != "-" and file.is_file():
        with file.open("rb") as content:
            yield content, file.resolve().parent
        return
    import shutil
    from tempfile import TemporaryFile

    with TemporaryFile() as copy, click.open_file(str(file), "rb") as piped:
        shutil.copyfileobj(piped, copy)
        yield copy, None
