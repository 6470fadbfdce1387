"""Connections and transactions, alike on SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

from pydantic_core import from_json, to_json
from sqlalchemy import URL, Connection, Row, create_engine, event, inspect, make_url, text

from overread.errors import OverreadError
from overread.home import home
from overread_runtime.record.schema import REVISION
from overread_runtime.record.statements import Statement

T = TypeVar("T")
AnyRow = Row[*tuple[Any, ...]]

APPLICATION = "overread"  # what PostgreSQL calls its sessions

_MIGRATION_LOCK = 0x0FE77EAD
_MIGRATIONS = Path(__file__).with_name("migrations")
_CHUNK = 2000
_BEGIN = Statement(text("BEGIN IMMEDIATE"))
# Either end gives up on a silent peer within 15 s, so a cut network leaves no caller hanging and no row locked.
_PATIENCE = {"connect_timeout": 5, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 15_000}
_SERVER_PATIENCE = "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_user_timeout = 10000"


class NotFound(OverreadError):
    code = "not-found"
    status = 404


class Conflict(OverreadError):
    code = "conflict"
    status = 409


def chunks(items: Sequence[T]) -> Iterator[Sequence[T]]:
    """Pieces that fit a statement's parameters, and that hold the write lock only briefly."""
    return (items[start : start + _CHUNK] for start in range(0, len(items), _CHUNK))


def _prepare_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # `Record.write` begins its own transactions
    connection.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON;"
        "PRAGMA wal_autocheckpoint=2000"  # pages. More gain nothing, and hold a commit up for longer
    )


def _prepare_postgresql(connection: Any, _: object) -> None:
    connection.execute(_SERVER_PATIENCE)
    connection.commit()


class Record:
    """Opening it creates or migrates the tables, unless `as_it_is`. With no URL it is SQLite, in the home folder.

    A JSON column takes bytes as JSON that is written already.
    """

    def __init__(self, url: str | None = None, as_it_is: bool = False) -> None:
        if url is None:
            path = home() / "record.sqlite"
            path.touch(mode=0o600)
            address = URL.create("sqlite", database=str(path))
        else:
            address = make_url(url.replace("postgres://", "postgresql://", 1))
        self.sqlite = address.get_backend_name() == "sqlite"
        self.engine = create_engine(
            address,
            connect_args={"timeout": 120} if self.sqlite else {"application_name": APPLICATION, **_PATIENCE},
            pool_pre_ping=not self.sqlite,
            pool_size=10,
            hide_parameters=True,
            json_serializer=lambda value: (value if isinstance(value, bytes) else to_json(value)).decode(),
            json_deserializer=from_json,
        )
        event.listen(self.engine, "connect", _prepare_sqlite if self.sqlite else _prepare_postgresql)
        # SQLite makes a second writer sleep and retry; a lock hands over at once.
        self.writer: AbstractContextManager[Any] = threading.Lock() if self.sqlite else nullcontext()
        if not as_it_is:
            self.migrate()

    def read(self) -> Connection:
        return self.engine.connect()

    @contextmanager
    def write(self, held: Connection | None = None) -> Iterator[Connection]:
        """A transaction that is durable once the block ends. It may use a connection that is `held` and idle."""
        with self.writer, nullcontext(held) if held else self.engine.connect() as db, db.begin():
            if self.sqlite:
                _BEGIN.run(db)
            yield db

    def close(self) -> None:
        self.engine.dispose()

    def migrate(self) -> None:
        if self.revision() != REVISION:
            with self.write() as db:
                migrate(db)

    def revision(self) -> str:
        """0 before there are tables."""
        with self.read() as db:
            return revision_of(db)


def revision_of(db: Connection) -> str:
    known = inspect(db).has_table("alembic_version")
    revision: str = (known and db.scalar(text("SELECT version_num FROM alembic_version"))) or "0"
    if int(revision) > int(REVISION):
        raise Conflict("The record was written by a newer release of Overread. Upgrade this one.")
    return revision


def migrate(db: Connection, revision: str = REVISION) -> None:
    from alembic import command, config  # slow to import, and seldom needed

    hold_migration_lock(db)
    settings = config.Config(attributes={"connection": db})
    settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, revision)


def hold_migration_lock(db: Connection) -> None:
    """Until the transaction ends. SQLite's write lock does as much."""
    if db.dialect.name != "sqlite":
        db.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))


def migrations_after(revision: str) -> dict[str, str]:
    """What each later revision brings."""
    from alembic.script import ScriptDirectory

    scripts = sorted(ScriptDirectory(_MIGRATIONS).walk_revisions(), key=lambda script: int(script.revision))
    return {script.revision: script.doc for script in scripts if int(script.revision) > int(revision)}
