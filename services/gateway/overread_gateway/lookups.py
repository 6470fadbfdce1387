"""Find whose key it is. Calls that arrived together share a look-up, and nothing is kept for a later one."""

import asyncio
import sqlite3
from contextlib import suppress

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from overread_gateway.together import Together
from overread_runtime.record import Record
from overread_runtime.record.keys import CALLERS, Caller, as_caller, digest, find_callers

_BY_DIGEST = f"{CALLERS} = ?"


class Lookups:
    def __init__(self, record: Record) -> None:
        self._record, self._shared = record, Together(self._find_all)
        self._line: Connection | None = None
        self._this_turn: dict[str, Caller | None] = {}
        # A reader of SQLite's log does not wait for writers, so it may run on the event loop. It never sleeps there.
        self._file = (
            sqlite3.connect(record.engine.url.database or "", 0, check_same_thread=False) if record.sqlite else None
        )

    async def find(self, key: str) -> Caller | None:
        """Also a key that is no longer valid."""
        if not key:
            return None
        if key in self._this_turn:
            return self._this_turn[key]
        if self._file:
            with suppress(sqlite3.Error):
                rows = self._file.execute(_BY_DIGEST, (digest(key),)).fetchall()
                if not self._this_turn:  # the loop runs in order: ahead of this are only calls that have arrived
                    asyncio.get_running_loop().call_soon(self._this_turn.clear)
                caller = self._this_turn[key] = as_caller(rows[0]) if rows else None
                return caller
        return (await self._shared.do(key)).get(key)

    def close(self) -> None:
        for connection in (self._file, self._line):
            if connection:
                connection.close()

    def _find_all(self, keys: list[str]) -> dict[str, Caller]:
        """A connection of its own, outside any transaction, needs one round trip where the pool's need four."""
        if self._line:
            with suppress(SQLAlchemyError):  # as after a restart of the database
                return find_callers(self._line, set(keys))
            self._line.close()
            self._line = None
        self._line = self._record.read().execution_options(isolation_level="AUTOCOMMIT")
        return find_callers(self._line, set(keys))
