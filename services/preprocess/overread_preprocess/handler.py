"""Uploads in; prepared arrays and pictures out."""

from sqlalchemy import select

from overread.cases import Case
from overread.errors import Rejected
from overread.modality import find_modality
from overread_runtime import artifacts, blocks
from overread_runtime.backends import Backends
from overread_runtime.record.jobs import Job, update_case
from overread_runtime.record.schema import cases
from overread_runtime.worker import Outcome, Report


class Preprocess:
    def __init__(self, backends: Backends) -> None:
        self._record, self._store = backends.record, backends.store

    def __call__(self, job: Job, report: Report) -> Outcome:
        with self._record.read() as db:
            row = db.execute(select(cases).where(cases.c.id == job.case_id)).one()
            owned = artifacts.of_case(db, job.case_id, job.revision)
        modality = find_modality(row.modality)
        options = modality.parse_options(job.options)
        key = blocks.signature(modality, options)
        if any(artifact.kind == "prepared" and artifact.cache_key == key for artifact in owned):
            return Outcome(next_stage="features")
        files = artifacts.files_of(self._store, owned, job.revision, modality.companions)
        if not files:
            if len(blocks.cached_blocks(self._store, owned, keys := modality.block_keys(options))) == len(keys):
                return Outcome(next_stage="features")
            cause = "it was measured at its own site, in another way than this needs. Read it from there again."
            raise Rejected(row.source, "no-file", cause)
        prepared = modality.measurer.preprocess(Case(row.source, files, attributes=row.attributes), options)
        stored = [artifacts.put(self._store, "picture", name, data, key) for name, data in prepared.pictures.items()]
        stored.append(artifacts.put(self._store, "prepared", "arrays", blocks.pack(prepared.arrays), key))
        return Outcome(stored, lambda db: update_case(db, job, missing=dict(prepared.missing)), next_stage="features")
