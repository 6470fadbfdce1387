"""The installation's own facts: its id, its retention periods, and the folders that hold its ledger of erasures."""

from typing import Any, Literal, get_args

from sqlalchemy import Connection, delete, insert, select

from overread_runtime.record.schema import site

Name = Literal["installation", "retention", "ledgers"]
NAMES: tuple[Name, ...] = get_args(Name)


def fact(db: Connection, name: Name) -> Any:
    return db.scalar(select(site.c.value).where(site.c.name == name))


def installation(db: Connection) -> str:
    return str(fact(db, "installation")[0])


def hold(db: Connection) -> None:
    """Other writers of facts wait until the transaction ends."""
    db.execute(select(site.c.name).where(site.c.name == "installation").with_for_update())


def set_fact(db: Connection, name: Name, value: object) -> None:
    hold(db)
    db.execute(delete(site).where(site.c.name == name))
    db.execute(insert(site).values(name=name, value=value))
