"""Uploads in; prepared arrays and pictures out."""

from sqlalchemy import bindparam, select

from overread.cases import Case
from overread.errors import Rejected
from overread.modality import find_modality
from overread_runtime import artifacts, blocks
from overread_runtime.backends import Backends
from overread_runtime.record.jobs import Job, update_case
from overread_runtime.record.schema import cases
from overread_runtime.stage import Outcome, Report

_CASE = select(cases.c.modality, cases.c.source, cases.c.attributes).where(cases.c.id == bindparam("id"))


class Preprocess:
    def __init__(self, backends: Backends) -> None:
        self._record, self._store = backends.record, backends.store

    def __call__(self, job: Job, report: Report) -> Outcome:
        with self._record.read() as db:
            row = db.execute(_CASE, {"id": job.case_id}).one()
            owned = artifacts.of_case(db, job.case_id, job.revision)
        modality = find_modality(row.modality)
        options = modality.parse_options(job.options)
        key = blocks.signature(modality, options)
        if blocks.prepared_among(owned, key):
            return Outcome(next_stage="features")
        files = artifacts.files_of(self._store, owned, job.revision, modality.companions)
        if not files:
            if len(blocks.cached_blocks(self._store, owned, keys := modality.block_keys(options))) == len(keys):
                return Outcome(next_stage="features")
            cause = "it was measured at its own site, in another way than this needs. Read it from there again."
            raise Rejected(row.source, "no-file", cause)
        prepared = modality.measurer.preprocess(Case(row.source, files, attributes=row.attributes), options)
        drawn = {a.name for a in owned if a.kind == "picture" and a.cache_key == key}  # if the arrays were damaged
        pictures = [("picture", name, data, key) for name, data in prepared.pictures.items() if name not in drawn]
        stored = artifacts.put_all(self._store, [*pictures, ("prepared", "arrays", blocks.pack(prepared.arrays), key)])
        return Outcome(stored, lambda db: update_case(db, job, missing=dict(prepared.missing)), next_stage="features")
