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

T = TypeVar("T")
AnyRow = Row[*tuple[Any, ...]]

_MIGRATION_LOCK = 0x0FE77EAD
_CHUNK = 2000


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
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")


class Record:
    """Opening it creates or migrates the tables. With no URL it is a SQLite file in the home folder."""

    def __init__(self, url: str | None = None) -> None:
        if url is None:
            path = home() / "record.sqlite"
            path.touch(mode=0o600)
            address = URL.create("sqlite", database=str(path))
        else:
            address = make_url(url.replace("postgres://", "postgresql://", 1))
        self.sqlite = address.get_backend_name() == "sqlite"
        self.engine = create_engine(
            address,
            connect_args={"timeout": 120} if self.sqlite else {"connect_timeout": 10},
            pool_pre_ping=not self.sqlite,
            pool_size=10,
            hide_parameters=True,
            json_serializer=lambda value: to_json(value).decode(),
            json_deserializer=from_json,
        )
        if self.sqlite:
            event.listen(self.engine, "connect", _prepare_sqlite)
        # SQLite makes a second writer sleep and retry; a lock hands over at once.
        self._writer: AbstractContextManager[Any] = threading.Lock() if self.sqlite else nullcontext()
        self._migrate()

    def read(self) -> Connection:
        return self.engine.connect()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is durable once the block ends."""
        with self._writer, self.engine.begin() as db:
            if self.sqlite:
                db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self) -> None:
        with self.read() as db:
            known = inspect(db).has_table("alembic_version")
            revision = db.scalar(text("SELECT version_num FROM alembic_version")) if known else "0"
        if int(revision) > int(REVISION):
            raise Conflict("The record was written by a newer release of Overread. Upgrade this one.")
        if revision == REVISION:
            return
        from alembic import command, config  # slow to import, and seldom needed

        with self.write() as db:
            if not self.sqlite:
                db.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
            settings = config.Config(attributes={"connection": db})
            scripts = str(Path(__file__).with_name("migrations"))
            settings.set_main_option("script_location", scripts.replace("%", "%%"))
            command.upgrade(settings, "head")
