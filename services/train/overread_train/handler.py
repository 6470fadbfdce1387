"""The train worker's tasks: train, evaluate, report and export."""

from dataclasses import replace
from functools import partial

from sqlalchemy import Connection, delete, select, update

from overread.evaluation import evaluate_measured
from overread.frozen.storage import dump_part, load_part
from overread.modality import find_modality
from overread.training import fit_model
from overread_client.schemas import Training
from overread_runtime import artifacts
from overread_runtime.backends import Backends
from overread_runtime.record.database import chunks
from overread_runtime.record.jobs import Job
from overread_runtime.record.schema import cases, cohorts, jobs, models, snapshots
from overread_runtime.record.versions import publish
from overread_runtime.shelf import Shelf
from overread_runtime.stage import Outcome, Report
from overread_train.snapshot import load_snapshot


class Train:
    def __init__(self, backends: Backends) -> None:
        self._backends, self._record, self._store = backends, backends.record, backends.store

    def __call__(self, job: Job, report: Report) -> Outcome:
        if job.task == "train":
            return self._train(job, report)
        return self._evaluate(job) if job.task == "evaluate" else self._document(job)

    def _train(self, job: Job, report: Report) -> Outcome:
        with self._record.read() as db:
            query = select(models.c.request, cohorts.c.modality).join(cohorts).where(models.c.id == job.model_id)
            asked = db.execute(query).one()
        training, modality = Training.model_validate(asked.request), find_modality(asked.modality)
        keys = modality.block_keys(modality.parse_options(training.options))
        usable, blocks, unusable = load_snapshot(self._backends, job.snapshot_id, keys)
        training.left_out.rejected += len(unusable)
        model = fit_model(modality, usable, blocks, training, training.left_out, (), partial(report, "validating"))

        def write(db: Connection) -> None:
            for some in chunks(unusable):
                db.execute(
                    delete(snapshots).where(snapshots.c.snapshot_id == job.snapshot_id, snapshots.c.case_id.in_(some))
                )
            replaces = (job.options or {}).get("replaces")
            publish(db, job.model_id, training.name, model.description, training.live, replaces)

        # The record knows the cases' names, and serving needs no study.
        parts = {"weights": replace(model, sources=(), study=None), "study": model.whole_study}
        contents = ((kind, f"{kind}.safetensors", dump_part(part), None) for kind, part in parts.items())
        return Outcome(artifacts.put_all(self._store, contents), write)

    def _evaluate(self, job: Job) -> Outcome:
        shelf, against = Shelf(self._backends), job.options["against"]
        model = shelf.model(job.model_id)
        usable, blocks, unusable = load_snapshot(self._backends, job.snapshot_id, model.block_keys)
        trained_on = snapshots.c.snapshot_id.in_([job.model_id, *against.values()])
        with self._record.read() as db:
            known = set(db.scalars(select(cases.c.patient).join(snapshots).where(trained_on))) - {None}
        others = {name: shelf.model(model_id) for name, model_id in against.items()}
        evaluation = evaluate_measured(model, usable, blocks, others, job.options["answers"], known)
        evaluation.notes += [f"Left out {len(unusable)} that could not be measured."] if unusable else []
        result = evaluation.model_dump(mode="json")
        return Outcome(write=lambda db: db.execute(update(jobs).where(jobs.c.id == job.id).values(result=result)))

    def _document(self, job: Job) -> Outcome:
        from overread.report.export import export  # training needs no Matplotlib
        from overread.report.page import report_html

        shelf = Shelf(self._backends)
        model = replace(shelf.model(job.model_id), study=load_part(shelf.content(job.model_id, "study")))
        if job.task == "report":
            name, content = "report.html", report_html(model, job.options["name"]).encode()
        else:
            sources = tuple(case.source for case in shelf.cases(job.model_id))
            name, content = "export.zip", export(replace(model, sources=sources))
        return Outcome([artifacts.put(self._store, job.task, name, content, job.options["release"])])
