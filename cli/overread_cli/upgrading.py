"""What an upgrade must do. It is found out without changing the record, whatever its revision."""

from collections.abc import Iterator

from pydantic import BaseModel, Field
from sqlalchemy import select

from overread.errors import OverreadError
from overread.model import load
from overread_runtime.artifacts import fetch
from overread_runtime.backends import Backends
from overread_runtime.outages import Outage
from overread_runtime.record.database import migrations_after
from overread_runtime.record.schema import REVISION, artifacts, model_names, models, snapshots


class Outdated(BaseModel):
    """A version that cannot read with this release."""

    id: str = Field(exclude=True)
    model: str
    cause: str
    live: bool
    retrain: bool = Field(description="Only a live version is trained again, and only if its cases are here.")
    job: str | None = None


class Upgrade(BaseModel):
    revision: int
    target: int = int(REVISION)
    migrations: dict[str, str]
    models: list[Outdated]


def find_upgrade(backends: Backends) -> Upgrade:
    revision = backends.record.revision()
    outdated = list(_outdated(backends)) if int(revision) else []
    return Upgrade(revision=int(revision), migrations=migrations_after(revision), models=outdated)


def _outdated(backends: Backends) -> Iterator[Outdated]:
    """The query names only columns that the first revision had."""
    has_cases = select(snapshots.c.case_id).where(snapshots.c.snapshot_id == models.c.id).exists()
    file = (artifacts.c[name] for name in ("id", "kind", "model_id", "location", "size", "sha256"))
    query = (
        select(*file, models.c.name, models.c.version, model_names.c.live_version, has_cases.label("has_cases"))
        .select_from(artifacts.join(models).join(model_names))
        .where(artifacts.c.kind == "weights")
    )
    with backends.record.read() as db:
        rows = db.execute(query.order_by(models.c.name, models.c.version)).all()
    for row in rows:
        try:
            blocks = load(fetch(backends.store, row)).outdated_blocks
            cause, mendable = blocks and f"this release measures {', '.join(blocks)} differently", True
        except Outage:
            raise
        except OverreadError as error:
            cause, mendable = f"it cannot be opened ({str(error).rstrip('.')})", False
        if cause:
            live, label = row.version == row.live_version, f"{row.name}@{row.version}"
            retrain = live and mendable and row.has_cases
            yield Outdated(id=row.model_id, model=label, cause=cause, live=live, retrain=retrain)


def start_upgrade(backends: Backends, upgrade: Upgrade) -> None:
    """Migrate, and queue the training. Each model that is trained again gets its `job`."""
    backends.record.migrate()
    if again := [each for each in upgrade.models if each.retrain]:
        from overread_gateway.models.retraining import start_retraining

        with backends.record.write() as db:
            for each in again:
                each.job = start_retraining(db, each.id)
