"""Put a backup in the place of the record, in one transaction that also repeats the later erasures."""

import fcntl
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import Any, BinaryIO

from sqlalchemy import Connection, Table, column, delete, select, table, text, update

from overread.errors import OverreadError
from overread.home import home
from overread_cli.backups import tables
from overread_cli.backups.archive import DamagedBackup, Reader
from overread_cli.backups.taking import BESIDE, without_time_limits
from overread_cli.output import Show, warn
from overread_cli.stack import rendezvous
from overread_client.custody import Entry, Losses
from overread_gateway.erasure import finishing, ledger, starting
from overread_runtime.artifacts import Damaged, stream
from overread_runtime.auditing.witness import Witness
from overread_runtime.backends import Backends
from overread_runtime.record import audit, site
from overread_runtime.record.database import APPLICATION, AnyRow, Conflict, chunks, hold_migration_lock, migrate
from overread_runtime.record.schema import artifacts, erasures, keys, metadata
from overread_runtime.stores import Store

# What a start of the services, or a look at the console, leaves in a record that nobody has used.
_BARE = ("site", "invitations", "audit", "audit_head")
_LOCATION = re.compile("[0-9a-f]{32}")
_REPLACED = table("replaced", column("location"))
_OTHER_SESSIONS = text(
    "SELECT count(*) FROM pg_stat_activity "
    "WHERE datname = current_database() AND application_name = :name AND pid <> pg_backend_pid()"
)
_PATIENCE_S = 120
_SYNCED_AT_ONCE = 200

Member = tuple[str, BinaryIO, int]


@contextmanager
def undisturbed(backends: Backends) -> Iterator[None]:
    """No services run on the record."""
    if backends.record.sqlite:
        if not (held := rendezvous.lock(rendezvous.STACK, fcntl.LOCK_EX | fcntl.LOCK_NB)):
            raise Conflict(f"Overread is running on {home()}. Stop it first.")
        with held:
            yield
        return
    with backends.record.read() as db:
        if db.scalar(_OTHER_SESSIONS, {"name": APPLICATION}):
            raise Conflict("Overread is running on this database. Stop its services first.")
    yield


def refuse_to_overwrite(backends: Backends) -> None:
    with backends.record.read() as db:
        found = {name: its for name, its in tables.tables_in(db).items() if name not in _BARE}
        theirs = {name: select(its).limit(1) for name, its in found.items()}
        if "keys" in found:
            theirs["keys"] = select(keys.c.id).where(keys.c.name != rendezvous.LOCAL_KEY).limit(1)
        if used := [name for name, query in theirs.items() if db.execute(query).first()]:
            raise Conflict(
                f"The record is not empty: it has {', '.join(used[:4])}. Nothing was changed. "
                "Restore into another OVERREAD_HOME or database, or give --replace to discard all that it holds."
            )


def restore(
    backends: Backends, backup: Reader, entries: Sequence[Entry], folder: Path | None, show: Show
) -> list[Losses]:
    """The losses of the erasures that had to be repeated. An erased patient's files are never written."""
    with backends.record.write() as db:
        hold_migration_lock(db)
        without_time_limits(db)
        facts = {name: site.fact(db, name) for name in site.NAMES}
        db.execute(text("CREATE TEMPORARY TABLE replaced AS SELECT location FROM artifacts"))
        doomed = [*chain(*db.scalars(select(erasures.c.files).where(erasures.c.due.is_not(None))))]
        revoked = db.scalars(select(keys.c.id).where(keys.c.revoked)).all()
        parts = groupby(backup.members(), key=lambda member: member[0].partition("/")[0])
        _load_rows(db, backup, next(parts, ("", iter(())))[1], show)
        _keep_facts(db, facts, folder)
        losses = starting.replay(db, entries)
        _load_files(db, backends, backup, (member for _, members in parts for member in members), show)
        owned = select(artifacts.c.location)
        doomed = [each for each in doomed if not db.scalar(owned.where(artifacts.c.location == each))]
        doomed += db.scalars(select(_REPLACED.c.location).except_(owned))
        db.execute(text("DROP TABLE replaced"))
        starting.discard(db, doomed)
        for some in chunks(revoked):
            db.execute(update(keys).where(keys.c.id.in_(some)).values(revoked=True))
        audit.append(db, [audit.Entry("restore", "changed")])
    Witness(backends.record).path.unlink(missing_ok=True)  # it vouched for the trail that was replaced
    _finish(backends)
    return losses


def _load_rows(db: Connection, backup: Reader, members: Iterator[Member], show: Show) -> None:
    """Into the tables of the backup's own revision, which are then migrated like any older record."""
    metadata.drop_all(db)
    db.execute(text("DROP TABLE alembic_version"))
    migrate(db, str(backup.header.revision))
    found: dict[str, Table] = tables.tables_in(db)
    for each in reversed(found.values()):
        db.execute(delete(each))  # what a migration has seeded
    for name, content, _ in members:
        if (its_table := found.get(name.removeprefix("record/").partition("/")[0])) is None:
            raise DamagedBackup("The backup holds a table that its revision does not have.")
        tables.load(db, its_table, content.read())
        show("tables", list(found).index(its_table.name), len(found))
    migrate(db)


def _keep_facts(db: Connection, facts: dict[site.Name, Any], folder: Path | None) -> None:
    """A copy must not pass for the original, or write to its ledgers. The backup's own hears of later erasures too."""
    site.set_fact(db, "installation", facts["installation"])
    site.set_fact(db, "ledgers", facts["ledgers"] or {})
    if facts["retention"]:
        site.set_fact(db, "retention", facts["retention"])
    if folder and (folder / BESIDE).is_dir():
        ledger.enrol(db, folder / BESIDE, reached=False)


def _load_files(db: Connection, backends: Backends, backup: Reader, members: Iterator[Member], show: Show) -> None:
    store, is_fresh = backends.store, not any(_LOCATION.fullmatch(each.location) for each in backends.store.listing())
    for _, some in groupby(enumerate(members), key=lambda numbered: numbered[0] // _SYNCED_AT_ONCE):
        with store.batch():
            for done, (name, content, size) in some:
                _load_file(db, store, is_fresh, name, content, size)
                show("files", done, backup.end.files)


def _load_file(db: Connection, store: Store, is_fresh: bool, name: str, content: BinaryIO, size: int) -> None:
    if not _LOCATION.fullmatch(location := name.removeprefix("artifacts/")):
        raise DamagedBackup("The backup holds a file that is no artifact.")
    artifact = db.execute(select(artifacts).where(artifacts.c.location == location)).first()
    if artifact and (is_fresh or not _is_whole(store, artifact)):
        if not is_fresh:
            store.purge([location])
        store.put(location, content, size)


def _is_whole(store: Store, artifact: AnyRow) -> bool:
    try:
        stream(store, artifact)
    except Damaged:
        return False
    return True


def _finish(backends: Backends) -> None:
    for warning in ledger.write_everywhere(backends):
        warn(f"Warning: {warning}")
    deadline = time.monotonic() + _PATIENCE_S
    while not finishing.are_done(backends):
        if time.monotonic() > deadline:
            raise OverreadError("The backup is restored, but its erasures are not done. The services go on with them.")
        finishing.advance(backends)
        time.sleep(0.1)
