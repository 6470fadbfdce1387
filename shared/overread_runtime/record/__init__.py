"""The record: everything that Overread knows, in SQLite or PostgreSQL."""

from overread_runtime.record.database import Record

__all__ = ["Record"]
