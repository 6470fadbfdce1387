"""Prepared arrays in; blocks and, for a reading, its finding out."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, select, update

from overread.arrays import Array
from overread.cases import Case
from overread.errors import Rejected
from overread.measuring import measure_blocks, named_scalars
from overread.modality import find_modality
from overread.plan import Judging
from overread_runtime import artifacts, blocks
from overread_runtime.backends import Backends
from overread_runtime.classifying import Classifying
from overread_runtime.record.database import AnyRow
from overread_runtime.record.jobs import Job, update_case
from overread_runtime.record.schema import cases, readings
from overread_runtime.record.worklist import state_of
from overread_runtime.shelf import Shelf
from overread_runtime.stage import Outcome, Report

_ASKED = (
    select(cases.c.modality, cases.c.source, cases.c.attributes, readings.c.model_id, readings.c.judging)
    .select_from(cases.outerjoin(readings, readings.c.id == bindparam("reading")))
    .where(cases.c.id == bindparam("case"))
)


class Features:
    def __init__(self, backends: Backends) -> None:
        self._record, self._store = backends.record, backends.store
        self._shelf = Shelf(backends)
        self._classifying = Classifying(backends.settings, self._shelf)

    def __call__(self, job: Job, report: Report) -> Outcome:
        with self._record.read() as db:
            asked = db.execute(_ASKED, {"case": job.case_id, "reading": job.reading_id}).one()
            owned = artifacts.of_case(db, job.case_id, job.revision)
        modality = find_modality(asked.modality)
        options = modality.parse_options(job.options)
        keys, signature = modality.block_keys(options), blocks.signature(modality, options)
        prepared = blocks.prepared_among(owned, signature)
        cached = blocks.cached_blocks(self._store, owned, keys)
        missing = [name for name in keys if name not in cached]
        if missing and prepared is None:  # an upgrade came between the two stages
            return Outcome(next_stage="preprocess")
        arrays = blocks.unpack(self._store, prepared) if prepared and missing else {}
        new = measure_blocks(modality, missing, arrays, options)
        scalars = named_scalars(modality, cached | new)
        ending = self._read(asked, cached | new, remote=prepared is None) if job.reading_id else None

        def write(db: Connection) -> None:
            update_case(db, job, measurements=scalars)
            if ending:
                db.execute(update(readings).where(readings.c.id == job.reading_id).values(**ending))

        return Outcome(artifacts.put_all(self._store, [blocks.bundle(new, keys)] if new else []), write)

    def _read(self, asked: AnyRow, measured: Mapping[str, Array], remote: bool) -> dict[str, Any]:
        """The reading's new values. A model may refuse a case that was measured well, and that another could read."""
        model = self._shelf.model(asked.model_id)
        try:
            with _as_sent(asked.source) if remote else nullcontext():
                features = model.project(measured, Case(asked.source, attributes=asked.attributes))
                if remote and not np.isfinite(model.projector(features) if model.variables else features).all():
                    raise ValueError("not finite")
        except Rejected as refusal:
            return {"status": "rejected", "state": "rejected", "problem": refusal.problem.model_dump()}
        [finding] = self._classifying.findings(asked.model_id, features, Judging(**asked.judging))
        return {"finding": finding, "state": state_of("done", finding)}


@contextmanager
def _as_sent(source: str) -> Iterator[None]:
    """Only the model can tell whether a remote site's arrays have the right shapes."""
    try:
        yield
    except (ValueError, IndexError, TypeError) as error:
        cause = "its numbers are not those that the model's pipeline gives. Send them with `overread read --local`."
        raise Rejected(source, "wrong-blocks", cause) from error
