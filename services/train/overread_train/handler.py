"""A snapshot of labelled, measured cases in; a validated model version out."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection, delete, func, select, update

from overread.arrays import Array
from overread.cases import Case
from overread.modality import Modality, find_modality
from overread.training import fit_model
from overread_client.schemas import Training
from overread_runtime import artifacts, blocks
from overread_runtime.backends import Backends
from overread_runtime.record import schema
from overread_runtime.record.database import chunks
from overread_runtime.record.jobs import Job
from overread_runtime.record.schema import cases, cohorts, model_cases, model_names, models
from overread_runtime.worker import Outcome, Report


class Train:
    def __init__(self, backends: Backends) -> None:
        self._record, self._store = backends.record, backends.store

    def __call__(self, job: Job, report: Report) -> Outcome:
        with self._record.read() as db:
            asked = db.execute(
                select(models.c.request, cohorts.c.modality).join(cohorts).where(models.c.id == job.model_id)
            ).one()
            snapshot = _snapshot(db, job.model_id)
        training, modality = Training.model_validate(asked.request), find_modality(asked.modality)
        measured = {} if modality.takes_rows else self._blocks(job.model_id, modality, training)
        unusable = [] if modality.takes_rows else [c.source for c in snapshot if c.source not in measured]
        usable = [case for case in snapshot if case.source in measured] if unusable else snapshot
        training.left_out.rejected += len(unusable)
        its_blocks = [measured[case.source] for case in usable] if measured else []
        model = fit_model(modality, usable, its_blocks, training, training.left_out, (), partial(report, "validating"))

        def write(db: Connection) -> None:
            for some in chunks(unusable):
                db.execute(
                    delete(model_cases).where(model_cases.c.model_id == job.model_id, model_cases.c.case_id.in_(some))
                )
            _publish(db, job.model_id, training, model.description)

        # The record knows the cases' names, so the file need not.
        weights = artifacts.put(self._store, "weights", "model.safetensors", replace(model, sources=()).to_bytes())
        return Outcome([weights], write)

    def _blocks(self, model_id: str, modality: Modality, training: Training) -> dict[str, dict[str, Array]]:
        """The blocks of each case that has them all."""
        keys = modality.block_keys(modality.parse_options(training.options))
        query = select(schema.artifacts).join(model_cases, model_cases.c.case_id == schema.artifacts.c.case_id)
        owned = defaultdict(list)
        with self._record.read() as db:
            for row in db.execute(query.where(model_cases.c.model_id == model_id, schema.artifacts.c.kind == "block")):
                owned[row.case_id].append(row)
        found = {case_id: blocks.cached_blocks(self._store, rows, keys) for case_id, rows in owned.items()}
        return {case_id: each for case_id, each in found.items() if len(each) == len(keys)}


def _snapshot(db: Connection, model_id: str) -> list[Case]:
    """The model's cases, each with its id as its source."""
    wanted = (cases.c.id, cases.c.measurements, model_cases.c.label, cases.c.patient, cases.c.attributes)
    query = select(*wanted).join(model_cases).where(model_cases.c.model_id == model_id)
    rows = db.execute(query.order_by(model_cases.c.position))
    return [Case(case_id, (), *rest) for case_id, *rest in rows]


def _publish(db: Connection, model_id: str, training: Training, summary: Mapping[str, object]) -> None:
    named = model_names.c.name == training.name
    live = db.scalar(select(model_names.c.live_version).where(named).with_for_update())
    version = 1 + (db.scalar(select(func.max(models.c.version)).where(models.c.name == training.name)) or 0)
    db.execute(update(models).where(models.c.id == model_id).values(version=version, summary=summary))
    if training.live or live is None:
        db.execute(update(model_names).where(named).values(live_version=version))
