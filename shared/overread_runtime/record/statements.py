"""Statements on the path of every row, compiled once and handed to the driver with little more to do."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import ClauseElement, Connection, Dialect
from sqlalchemy.exc import DBAPIError

Values = Mapping[str, Any]


class Statement:
    """Values go in through their types, but results are as the driver gives them."""

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._compiled = lru_cache(self._compile)

    def run(self, db: Connection, rows: Sequence[Values] = ({},)) -> list[Any]:
        """Once for each of at least one row, which all have the same names. It gives what is selected, as tuples."""
        sql, bound = self._compiled(db.dialect, tuple(rows[0]))
        values = [bound(row) for row in rows]
        driver = db.connection.driver_connection
        if not isinstance(driver, sqlite3.Connection):  # SQLAlchemy must see a server's errors, to reconnect
            result = db.exec_driver_sql(sql, values)
            return list(result) if result.returns_rows else []
        try:
            return (driver.executemany(sql, values) if len(rows) > 1 else driver.execute(sql, *values)).fetchall()
        except sqlite3.Error as error:
            raise DBAPIError.instance(sql, None, error, sqlite3.Error) from error

    def _compile(self, dialect: Dialect, given: tuple[str, ...]) -> tuple[str, Callable[[Values], Any]]:
        compiled: Any = self._statement.compile(dialect=dialect, column_keys=list(given))
        defaults = {name: bind.value for bind, name in compiled.bind_names.items()} | {
            column.key: column.default.arg for column in compiled.insert_prefetch
        }
        names = compiled.positiontup if compiled.positional else list(defaults)
        fixed = {name: defaults[name] for name in names if name not in given}
        processors = [compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect) for name in names]
        steps = [(place, process) for place, process in enumerate(processors) if process]

        def bound(row: Values) -> Any:
            values = list(map(({**row, **fixed} if fixed else row).__getitem__, names))
            for place, process in steps:
                if values[place] is not None:
                    values[place] = process(values[place])
            return tuple(values) if compiled.positional else dict(zip(names, values, strict=True))

        return str(compiled), bound
