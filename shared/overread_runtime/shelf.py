"""Loaded models. A version never changes, so it can stay in memory."""

from functools import lru_cache

from sqlalchemy import select

from overread.answers import Confirmed
from overread.model import Model, load
from overread_runtime.artifacts import fetch
from overread_runtime.backends import Backends
from overread_runtime.record.database import NotFound
from overread_runtime.record.schema import artifacts, cases, snapshots

_MODELS_IN_MEMORY = 16


class Shelf:
    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self.model = lru_cache(_MODELS_IN_MEMORY)(self._model)
        self.cases = lru_cache(_MODELS_IN_MEMORY)(self._cases)

    def _model(self, model_id: str) -> Model:
        return load(self.content(model_id, "weights"))

    def content(self, model_id: str, kind: str) -> bytes:
        with self._backends.record.read() as db:
            found = db.execute(
                select(artifacts).where(artifacts.c.model_id == model_id, artifacts.c.kind == kind)
            ).first()
        if found is None:
            raise NotFound(f"There is no model with the id {model_id!r}.")
        return fetch(self._backends.store, found)

    def _cases(self, model_id: str) -> list[Confirmed]:
        """The cases that a model was trained on, in its own order."""
        model = self.model(model_id)
        query = select(cases.c.id, cases.c.source).join(snapshots).where(snapshots.c.snapshot_id == model_id)
        with self._backends.record.read() as db:
            rows = db.execute(query.order_by(snapshots.c.position)).all()
        classes = model.summary.classes
        return [Confirmed(row.id, row.source, classes[y]) for row, y in zip(rows, model.labels, strict=True)]
