"""Uploads in; prepared arrays and pictures out, and for an import the blocks too."""

from sqlalchemy import bindparam, select

from overread.arrays import Array
from overread.cases import Case
from overread.errors import Rejected
from overread.learned import EMBEDDING
from overread.measuring import measure_blocks, named_scalars
from overread.modality import Modality, Options, Prepared, find_modality
from overread_runtime import artifacts, blocks
from overread_runtime.backends import Backends
from overread_runtime.outages import is_out_of_memory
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
        contents: list[artifacts.Content] = [*pictures, ("prepared", "arrays", blocks.pack(prepared.arrays), key)]
        values: dict[str, object] = {"missing": dict(prepared.missing)}
        is_new_import = not (job.reading_id or any(map(blocks.keys_in, owned)))
        if measured := is_new_import and _measured_at_once(modality, prepared, options):
            contents.append(blocks.bundle(measured, modality.block_keys(options)))
            values["measurements"] = named_scalars(modality, measured)
        stored = artifacts.put_all(self._store, contents)
        return Outcome(stored, lambda db: update_case(db, job, **values), None if measured else "features")


def _measured_at_once(modality: Modality, prepared: Prepared, options: Options) -> dict[str, Array]:
    """Handing a case on costs more than most blocks do. The vision model is left to features, as is any fault."""
    names = modality.block_keys(options)
    try:
        return {} if EMBEDDING.name in names else measure_blocks(modality, names, prepared.arrays, options)
    except Exception as error:
        if is_out_of_memory(error):  # after which this process cannot be trusted
            raise
        return {}
