"""Loaded models. A version never changes, so it can stay in memory until an erasure withdraws it."""

import threading
import time
import weakref
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from overread.answers import Confirmed
from overread.model import Model, load
from overread_runtime.artifacts import fetch
from overread_runtime.backends import Backends
from overread_runtime.record.database import NotFound
from overread_runtime.record.schema import artifacts, cases, models, snapshots

LOOK_S = 1.0  # how soon every process learns of a withdrawal

_MODELS_IN_MEMORY = 16


class Withdrawn(NotFound):
    code = "withdrawn"
    status = 409

    @classmethod
    def of(cls, name: str, version: int) -> "Withdrawn":
        return cls(
            f"{name}@{version} was withdrawn by an erasure. Read with a later version of {name}, once one is live."
        )


@dataclass
class _Loaded:
    model: Model
    used: float
    cases: list[Confirmed] | None = None


class Shelf:
    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self._loaded: dict[str, _Loaded] = {}
        self._watching = threading.Lock()

    def model(self, model_id: str) -> Model:
        return self._entry(model_id).model

    def holds(self, model_id: str) -> bool:
        return model_id in self._loaded

    def cases(self, model_id: str) -> list[Confirmed]:
        """The cases that a model was trained on, in its own order."""
        entry = self._entry(model_id)
        if entry.cases is None:
            entry.cases = self._cases(model_id, entry.model)
        return entry.cases

    def content(self, model_id: str, kind: str) -> bytes:
        with self._backends.record.read() as db:
            found = db.execute(
                select(artifacts).where(artifacts.c.model_id == model_id, artifacts.c.kind == kind)
            ).first()
        if found is None:
            self._refuse_if_withdrawn(model_id)
            raise NotFound(f"There is no model with the id {model_id!r}.")
        return fetch(self._backends.store, found)

    def forget(self, model_ids: Collection[str]) -> None:
        for model_id in model_ids:
            self._loaded.pop(model_id, None)

    def forget_withdrawn(self) -> None:
        if held := list(self._loaded):
            with self._backends.record.read() as db:
                self.forget(db.scalars(select(models.c.id).where(models.c.id.in_(held), models.c.withdrawn)).all())

    def _entry(self, model_id: str) -> _Loaded:
        if (entry := self._loaded.get(model_id)) is None:
            entry = _Loaded(load(self.content(model_id, "weights")), 0)
            by_use = sorted(self._loaded.copy().items(), key=lambda item: -item[1].used)
            self.forget([its_id for its_id, _ in by_use[_MODELS_IN_MEMORY - 1 :]])
            self._loaded[model_id] = entry
            if self._watching.acquire(blocking=False):
                threading.Thread(target=_watch, args=[weakref.ref(self)], daemon=True).start()
        entry.used = time.monotonic()
        return entry

    def _cases(self, model_id: str, model: Model) -> list[Confirmed]:
        query = select(cases.c.id, cases.c.source).join(snapshots).where(snapshots.c.snapshot_id == model_id)
        with self._backends.record.read() as db:
            rows = db.execute(query.order_by(snapshots.c.position)).all()
        self._refuse_if_withdrawn(model_id)
        classes = model.summary.classes
        if not rows:  # it was imported
            return [Confirmed(None, "a case of another site", classes[y]) for y in model.labels]
        return [Confirmed(row.id, row.source, classes[y]) for row, y in zip(rows, model.labels, strict=True)]

    def _refuse_if_withdrawn(self, model_id: str) -> None:
        query = select(models.c.name, models.c.version).where(models.c.id == model_id, models.c.withdrawn)
        with self._backends.record.read() as db:
            if row := db.execute(query).first():
                raise Withdrawn.of(row.name, row.version)


def _watch(shelf: "weakref.ref[Shelf]") -> None:
    """For as long as anyone else has the shelf."""
    while True:
        time.sleep(LOOK_S)
        if (still := shelf()) is None:
            return
        with suppress(SQLAlchemyError):
            still.forget_withdrawn()
        del still
