"""Write a backup while the services run.

The rows come from one snapshot of the record. A file is durable before its row and never changes, and an erasure
deletes none that an open snapshot can see, so the snapshot's files are all there.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from sqlalchemy import Connection, func, inspect, select, text

from overread.errors import WrongCall
from overread.home import home
from overread_cli.backups import tables
from overread_cli.backups.archive import End, Header, Writer
from overread_cli.output import Show
from overread_cli.stack import rendezvous
from overread_gateway.erasure import ledger
from overread_runtime.artifacts import Damaged, stream
from overread_runtime.backends import Backends
from overread_runtime.record import Record, audit, site
from overread_runtime.record.database import AnyRow, revision_of
from overread_runtime.record.schema import REVISION, artifacts, cohorts
from overread_runtime.stores import Store

BESIDE = "overread-erasures"  # the ledger's folder, beside the backups

_IN_MEMORY_BYTES = 2**24


def take(backends: Backends, file: IO[bytes], folder: Path | None, show: Show) -> End:
    """`folder` is where the backup will lie, if that is known."""
    if (revision := backends.record.revision()) == "0":
        raise WrongCall("There is no record to back up. Check OVERREAD_HOME and OVERREAD_DATABASE_URL.")
    mark, ledgers = _prepare_ledgers(backends, folder, revision == REVISION)
    end = End(rows={}, files=0, missing=[])
    with _snapshot(backends.record) as db:
        header = Header(
            release=version("overread"), revision=int(revision_of(db)), created=datetime.now(UTC),
            installation=mark, ledgers=list(map(str, ledgers)),
        )  # fmt: skip
        writer, found = Writer(file, header), tables.tables_in(db)
        for done, (name, table) in enumerate(found.items()):
            for number, (piece, rows) in enumerate(tables.dump(db, table)):
                writer.add_bytes(f"record/{name}/{number}.jsonl.gz", piece)
                end.rows[name] = end.rows.get(name, 0) + rows
                show("tables", done, len(found))
        for artifact in db.execute(select(found["artifacts"]), execution_options={"yield_per": 500}):
            with SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(folder) if folder else None) as copy:
                if _copied(backends.store, artifact, copy):
                    writer.add(f"artifacts/{artifact.location}", copy, artifact.size)
                    end.files += 1
                elif _is_still_owned(backends.record, artifact):  # DICOM instances and replaced weights go at once
                    end.missing.append(artifact.id)
            show("files", end.files, end.rows["artifacts"])
    writer.close(end)
    return end


def _shares_folders(backends: Backends) -> bool:
    """Whether the services see the folders that this command sees. Elsewhere a gateway marks those that it reaches."""
    return backends.record.sqlite or (home(create=False) / rendezvous.STACK).exists()


def _prepare_ledgers(backends: Backends, folder: Path | None, is_current: bool) -> tuple[str | None, list[Path]]:
    """The installation, and the folders of its ledger. An older record cannot be told of one beside the backup."""
    own, near = ledger.beside_the_artifacts(backends), _shares_folders(backends)
    folders = [each for each in (own.folder, ledger.own_folder(backends)) if each]
    if not is_current:
        with backends.record.read() as db:
            has_own = inspect(db).has_table("site")
            mark = site.installation(db) if has_own else db.scalar(select(func.min(cohorts.c.id)))
        own.complete([], mark)
        return mark, folders
    with backends.record.write() as db:
        mark, entries = site.installation(db), ledger.entries_in(db)
        if folder:
            ledger.Copy.at(folder / BESIDE).complete(entries, mark if near else None)
            ledger.enrol(db, folder / BESIDE, near)
        audit.append(db, [audit.Entry("back_up", "read")])
    own.complete(entries, mark)
    return mark, [*folders, *([folder / BESIDE] if folder else [])]


@contextmanager
def _snapshot(record: Record) -> Iterator[Connection]:
    with record.read() as db:
        if record.sqlite:
            db.exec_driver_sql("BEGIN")
        else:
            db.execution_options(isolation_level="REPEATABLE READ")
            without_time_limits(db)
        yield db


def without_time_limits(db: Connection) -> None:
    if db.dialect.name != "sqlite":
        for limit in ("statement_timeout", "idle_in_transaction_session_timeout"):
            db.execute(text(f"SET LOCAL {limit} = 0"))


def _copied(store: Store, artifact: AnyRow, copy: IO[bytes]) -> bool:
    """A member cannot be taken back out of a tar, so it is checked on its way to a copy first."""
    try:
        for chunk in stream(store, artifact):
            copy.write(chunk)
    except Damaged:
        return False
    copy.seek(0)
    return True


def _is_still_owned(record: Record, artifact: AnyRow) -> bool:
    with record.read() as db:
        return db.scalar(select(artifacts.c.id).where(artifacts.c.id == artifact.id)) is not None
