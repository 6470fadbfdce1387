"""The installation's own facts: its id and secret, its retention periods, and the folders of its ledger of erasures."""

import secrets
from typing import Any, Literal, get_args

from sqlalchemy import Connection, delete, insert, select

from overread_runtime.record.schema import site

Name = Literal["installation", "retention", "ledgers", "secret"]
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


def secret(db: Connection) -> str:
    """With it a service shows another that it could write to the record itself. It is made on first use."""
    hold(db)
    if not (known := fact(db, "secret")):
        set_fact(db, "secret", known := [secrets.token_hex(32)])
    return str(known[0])
