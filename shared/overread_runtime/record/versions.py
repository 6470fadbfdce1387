"""How a model gets its version."""

from typing import Any

from sqlalchemy import Connection, func, insert, select, update

from overread_runtime.record.schema import model_names, models, new_id


def add_name(db: Connection, name: str) -> None:
    if not db.scalar(select(model_names.c.id).where(model_names.c.name == name)):
        db.execute(insert(model_names).values(id=new_id(), name=name))


def publish(
    db: Connection, model_id: str, name: str, summary: dict[str, Any], live: bool, replaces: str | None = None
) -> int:
    """Give it the name's next number. It goes live if asked to, if it is the first, or if it `replaces` that one."""
    now_live = db.scalar(select(model_names.c.live_version).where(model_names.c.name == name).with_for_update())
    version = 1 + (db.scalar(select(func.max(models.c.version)).where(models.c.name == name)) or 0)
    db.execute(update(models).where(models.c.id == model_id).values(version=version, summary=summary))
    if live or now_live in (None, db.scalar(select(models.c.version).where(models.c.id == replaces))):
        set_live(db, name, version)
    return version


def set_live(db: Connection, name: str, version: int) -> None:
    db.execute(update(model_names).where(model_names.c.name == name).values(live_version=version))
