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

    def run(self, db: Connection, rows: Sequence[Values] = ({},), **alike: Any) -> list[Any]:
        """Once for each of at least one row, which all have the same names. It gives what is selected, as tuples."""
        sql, bound = self._compiled(db.dialect, tuple(rows[0]), tuple(alike.items()))
        values = list(map(bound, rows))
        driver = db.connection.driver_connection
        if not isinstance(driver, sqlite3.Connection):  # SQLAlchemy must see a server's errors, to reconnect
            result = db.exec_driver_sql(sql, values)
            return list(result) if result.returns_rows else []
        try:
            return (driver.executemany(sql, values) if len(rows) > 1 else driver.execute(sql, *values)).fetchall()
        except sqlite3.Error as error:
            raise DBAPIError.instance(sql, None, error, sqlite3.Error) from error

    def _compile(
        self, dialect: Dialect, given: tuple[str, ...], alike: tuple[tuple[str, Any], ...]
    ) -> tuple[str, Callable[[Values], Any]]:
        compiled: Any = self._statement.compile(dialect=dialect, column_keys=[*given, *dict(alike)])
        defaults = {name: bind.value for bind, name in compiled.bind_names.items()}
        defaults |= {column.key: column.default.arg for column in compiled.insert_prefetch} | dict(alike)
        names = compiled.positiontup if compiled.positional else list(defaults)
        first, steps = [], []
        for place, name in enumerate(names):
            process = compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect)
            first.append(process(defaults[name]) if process and name not in given else defaults[name])
            if name in given:
                steps.append((place, name, process))

        def bound(row: Values) -> Any:
            values = first.copy()
            for place, name, process in steps:
                value = row[name]
                values[place] = process(value) if process and value is not None else value
            return tuple(values) if compiled.positional else dict(zip(names, values, strict=True))

        return str(compiled), bound
