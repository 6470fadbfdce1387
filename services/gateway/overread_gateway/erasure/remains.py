"""What a database keeps of deleted rows: free pages and the write-ahead log, or dead rows and statistics."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, Table, bindparam, text

from overread_runtime.record import Record

_FINISHING_LOCK = 0x0FE77EAE
_TRIES, _PATIENCE_MS = 10, 2000

# A transaction that holds an id keeps dead rows alive in every database of the server.
_UNSEEN = text(
    "SELECT id FROM erasures e WHERE id IN :ids AND NOT EXISTS (SELECT FROM pg_stat_activity a "
    "WHERE a.pid <> pg_backend_pid() AND a.usesysid IS NOT NULL AND (age(a.backend_xid) > age(e.xmin) "
    "OR a.datname = current_database() AND age(a.backend_xmin) >= age(e.xmin)))"
).bindparams(bindparam("ids", expanding=True))
_LONG = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND usesysid IS NOT NULL "
    f"AND xact_start < now() - interval '{_PATIENCE_MS} milliseconds'"
)


@contextmanager
def _outside_transactions(record: Record) -> Iterator[Connection]:
    with record.read() as db:
        try:
            yield db if record.sqlite else db.execution_options(isolation_level="AUTOCOMMIT")
        finally:
            db.invalidate()  # its settings and locks end with it


@contextmanager
def alone(record: Record) -> Iterator[bool]:
    """False while another gateway is finishing erasures. It only saves work: each step can be repeated."""
    if record.sqlite:
        yield True
        return
    with _outside_transactions(record) as db:
        yield bool(db.scalar(text(f"SELECT pg_try_advisory_lock({_FINISHING_LOCK})")))


def out_of_sight(record: Record, erasure_ids: Collection[str]) -> set[str]:
    """The erasures whose rows no open transaction, such as a backup's, can still see."""
    with record.read() as db:
        if not record.sqlite:
            return set(db.scalars(_UNSEEN, {"ids": list(erasure_ids)}))
        for _ in range(_TRIES):
            busy, written, copied = db.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").one()
            if not busy and written == copied:
                return set(erasure_ids)
            time.sleep(0.02)
    return set()


def is_in_long_use(record: Record) -> bool:
    """A rewrite would queue behind a long transaction on PostgreSQL, and every other query behind the rewrite."""
    with record.read() as db:
        return not record.sqlite and bool(db.scalar(_LONG))


def rewrite(record: Record, tables: Collection[Table], most_bytes: int) -> list[str]:
    """Write the tables anew, and name what was too large for that. Writers wait meanwhile."""
    with _outside_transactions(record) as db:
        if not record.sqlite:
            return _rewrite_postgresql(db, sorted(table.name for table in tables), most_bytes)
        # `secure_delete` zeroes a row, but not the copies that an earlier split of its page has left behind.
        if Path(record.engine.url.database or "").stat().st_size > most_bytes:
            return ["the SQLite file"]
        with record.writer:
            db.exec_driver_sql("VACUUM")
    return []


def _rewrite_postgresql(db: Connection, names: list[str], most_bytes: int) -> list[str]:
    """ANALYZE replaces the sample values that the planner keeps, among which are patients' ids."""
    db.execute(text(f"SET lock_timeout = {_PATIENCE_MS}"))
    db.execute(text("SET statement_timeout = 0"))
    size = text("SELECT pg_total_relation_size(CAST(:name AS regclass))")
    large = [name for name in names if db.execute(size, {"name": name}).scalar_one() > most_bytes]
    for name in names:
        db.execute(text(f'VACUUM ({"" if name in large else "FULL, "}ANALYZE) "{name}"'))
    if most_bytes:
        db.execute(text("VACUUM FULL pg_statistic"))  # skipped with a notice, unless the role owns the database
    return [f"the table {name}" for name in large]


def empty_log(record: Record) -> bool:
    """False if a reader is still using SQLite's write-ahead log."""
    if not record.sqlite:
        return True
    if not out_of_sight(record, ["any"]):  # waiting for a long reader would hold up every writer
        return False
    with _outside_transactions(record) as db, record.writer:
        db.exec_driver_sql(f"PRAGMA busy_timeout = {_PATIENCE_MS}")
        return not db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
