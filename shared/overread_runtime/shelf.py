"""Loaded models. A version never changes, so it can stay in memory."""

from functools import lru_cache

from sqlalchemy import select

from overread.answers import Confirmed
from overread.model import Model, load
from overread_runtime.artifacts import fetch
from overread_runtime.backends import Backends
from overread_runtime.record.database import NotFound
from overread_runtime.record.schema import artifacts, cases, model_cases

_MODELS_IN_MEMORY = 16


class Shelf:
    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self.model = lru_cache(_MODELS_IN_MEMORY)(self._model)
        self.cases = lru_cache(_MODELS_IN_MEMORY)(self._cases)

    def _model(self, model_id: str) -> Model:
        with self._backends.record.read() as db:
            its_weights = (artifacts.c.model_id == model_id, artifacts.c.kind == "weights")
            weights = db.execute(select(artifacts).where(*its_weights)).first()
        if weights is None:
            raise NotFound(f"There is no model with the id {model_id!r}.")
        return load(fetch(self._backends.store, weights))

    def _cases(self, model_id: str) -> list[Confirmed]:
        """The cases that a model was trained on, in its own order."""
        model = self.model(model_id)
        query = select(cases.c.id, cases.c.source).join(model_cases).where(model_cases.c.model_id == model_id)
        with self._backends.record.read() as db:
            rows = db.execute(query.order_by(model_cases.c.position)).all()
        classes = model.summary.classes
        return [Confirmed(row.id, row.source, classes[y]) for row, y in zip(rows, model.labels, strict=True)]
