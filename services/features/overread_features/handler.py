"""Prepared arrays in; blocks and, for a reading, its finding out."""

from typing import Any

from sqlalchemy import Connection, select, update

from overread.cases import Case
from overread.measuring import measure_blocks, named_scalars
from overread.modality import find_modality
from overread.plan import Judging
from overread_runtime import artifacts, blocks
from overread_runtime.backends import Backends
from overread_runtime.classifying import Classifying
from overread_runtime.record.jobs import Job
from overread_runtime.record.schema import cases, readings
from overread_runtime.shelf import Shelf
from overread_runtime.worker import Outcome, Report


class Features:
    def __init__(self, backends: Backends) -> None:
        self._record, self._store = backends.record, backends.store
        self._shelf = Shelf(backends)
        self._classifying = Classifying(backends.settings, self._shelf)

    def __call__(self, job: Job, report: Report) -> Outcome:
        with self._record.read() as db:
            query = select(cases, readings.c.model_id, readings.c.judging).select_from(cases)
            asked = db.execute(
                query.outerjoin(readings, readings.c.id == job.reading_id).where(cases.c.id == job.case_id)
            ).one()
            owned = artifacts.of_case(db, job.case_id)
        modality = find_modality(asked.modality)
        options = modality.parse_options(job.options)
        keys, signature = modality.block_keys(options), blocks.signature(modality, options)
        prepared = next((a for a in owned if a.kind == "prepared" and a.cache_key == signature), None)
        if prepared is None:  # an upgrade came between the two stages
            return Outcome(next_stage="preprocess")
        cached = blocks.cached_blocks(self._store, owned, keys)
        missing = [name for name in keys if name not in cached]
        new = measure_blocks(modality, missing, blocks.unpack(self._store, prepared), options)
        finding: dict[str, Any] | None = None
        if job.reading_id:
            case = Case(asked.source, attributes=asked.attributes)
            features = self._shelf.model(asked.model_id).project(cached | new, case)
            [finding] = self._classifying.findings(asked.model_id, features, Judging(**asked.judging))

        def write(db: Connection) -> None:
            scalars = named_scalars(modality, cached | new)
            db.execute(update(cases).where(cases.c.id == job.case_id).values(measurements=scalars))
            if finding:
                db.execute(update(readings).where(readings.c.id == job.reading_id).values(finding=finding))

        stored = [artifacts.put(self._store, "block", n, blocks.pack({n: new[n]}), keys[n]) for n in missing]
        return Outcome(stored, write)
