"""Send a cohort's files to the gateway, skipping what it already holds."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import click

from overread.cases import Case, File, sift
from overread.errors import CannotTrain, WrongCall
from overread.finding import FileRules
from overread.gathering import find_tables, gather_files
from overread.results import Reading
from overread_cli.connection import Connection
from overread_cli.output import Show, describe_reading, warn
from overread_client import Client, GatewayError
from overread_client.schemas import Case as StoredCase
from overread_client.schemas import Job, Membership

_ABOUT = ("label", "source", "patient", "attributes")
_BATCH_FILES, _BATCH_BYTES = 50, 4 * 2**20
_FORM_TO_FIELD = 32  # what describes the cases is one field, of at most 1 MiB even with every character escaped


@dataclass(frozen=True)
class Inputs:
    modality: str
    paths: Sequence[str]
    label: str | None = None
    id_column: str | None = None
    labels: str | None = None
    together: bool = False


@dataclass
class Imported:
    """The ids of the stored cases in the order of the input, and what was left out."""

    cases: list[str] = field(default_factory=list)
    rejected: list[Reading] = field(default_factory=list)
    unlabelled: int = 0
    id_column: str | None = None


def import_inputs(
    gateway: Connection, cohort: str, options: Mapping[str, Any], inputs: Inputs, imported: Imported, show: Show
) -> None:
    modalities = {m.name: m for m in gateway.call(lambda client: list(client.modalities()))}
    if not (modality := modalities.get(inputs.modality)):
        raise WrongCall(f"There is no modality {inputs.modality!r}. Choose one of: {', '.join(modalities)}.")
    if modality.takes_rows and inputs.labels:
        raise WrongCall("--labels is for files. A table holds its own labels; name their column with --label.")
    gateway.call(lambda client: client.create_cohort(cohort, modality.name, options))
    send = _send_tables if modality.takes_rows else _send_files
    send(gateway, cohort, inputs, modality, imported, show)
    if not imported.cases:
        raise CannotTrain("There is no labelled case.")


def finish(gateway: Connection, job: Job, cohort: str, imported: Imported, show: Show) -> Job:
    """Wait for a job on the imported cases, and add those that could not be measured to the rejections."""

    def watch(job: Job) -> None:
        if job.progress:
            show(job.progress.step, job.progress.done, job.progress.total)

    def add_unmeasured() -> None:
        given = set(imported.cases)
        for case in gateway.call(lambda client: [*client.cases(cohort, "rejected"), *client.cases(cohort, "failed")]):
            if case.id in given or (case.status == "failed" and not given):  # old rejections are no news
                imported.rejected.append(Reading(source=case.source, status=case.status, problem=case.problem))

    try:
        job = gateway.call(lambda client: client.wait(job, watch))
    except GatewayError:
        add_unmeasured()
        raise
    add_unmeasured()
    return job


@contextmanager
def reported(imported: Imported, as_json: bool) -> Iterator[None]:
    """Tell what was left out, even if the work then fails, since that may be the reason."""
    try:
        yield
    finally:
        for rejected in imported.rejected:
            warn(describe_reading(rejected))
            if as_json:
                click.echo(rejected.model_dump_json(include={"source", "status", "problem"}))
        if imported.unlabelled:
            warn(f"Left out {imported.unlabelled} with no label.")


def _send_tables(
    gateway: Connection, cohort: str, inputs: Inputs, rules: FileRules, imported: Imported, show: Show
) -> None:
    def loaded(file: File) -> File:
        return File(file.name, file.read())

    files, unreadable = sift(find_tables(inputs.paths, rules), loaded)
    imported.rejected += [rejected.reading for rejected in unreadable.values()]
    if files:
        show("importing", 0, len(files))
        rows = gateway.call(
            lambda client: client.add_tables(cohort, *files, label=inputs.label, id_column=inputs.id_column)
        )
        imported.cases, imported.unlabelled, imported.id_column = rows.cases, rows.unlabelled, rows.id_column
        imported.rejected += rows.rejected


def _send_files(
    gateway: Connection,
    cohort: str,
    inputs: Inputs,
    rules: FileRules,
    imported: Imported,
    show: Show,
) -> None:
    gathered = gather_files(inputs.paths, rules, inputs.labels, inputs.label, inputs.id_column, inputs.together)
    imported.unlabelled = gathered.unlabelled
    stored = {case.key: case for case in gateway.call(lambda client: list(client.cases(cohort)))}
    seen: Counter[str] = Counter()

    def keyed(case: Case) -> tuple[str, Case]:
        """A case is known by its content, so a moved or relabelled file is not measured again."""
        digest = hashlib.sha256()
        for file in case.files:
            digest.update(file.read())
        seen[digest.hexdigest()] += 1
        show("checking", seen.total(), len(gathered.cases))
        return f"{digest.hexdigest()}-{seen[digest.hexdigest()]}", case

    def send(client: Client, batch: list[tuple[str, Case]]) -> list[str]:
        ids = {key: known.id for key, case in batch if (known := stored.get(key)) and _is_alike(known, case)}
        if new := [(_membership(key, case), case.files) for key, case in batch if key not in ids]:
            ids |= {added.key or "": added.id for added in client.add_cases(cohort, new)}
        return [ids[key] for key, _ in batch]

    readable, unreadable = sift(gathered.cases, keyed)
    imported.rejected += [rejected.reading for rejected in (*gathered.rejected, *unreadable.values())]
    for case_ids in gateway.each(send, _batches(readable)):
        imported.cases += case_ids
        show("importing", len(imported.cases), len(readable))


def _is_alike(known: StoredCase, case: Case) -> bool:
    return all(getattr(known, name) == getattr(case, name) for name in _ABOUT)


def _membership(key: str, case: Case) -> Membership:
    """Unchecked: the gateway names what is wrong with it."""
    about = {name: getattr(case, name) for name in _ABOUT}
    about["attributes"] = dict(case.attributes)
    return Membership.model_construct(key=key, **about)


def _batches(cases: Sequence[tuple[str, Case]]) -> Iterator[list[tuple[str, Case]]]:
    """Small cases share a call and a commit. A large one travels alone."""
    batch, files, size = list[tuple[str, Case]](), 0, 0
    for key, case in cases:
        its_size = len(repr(case.attributes)) * _FORM_TO_FIELD
        its_size += sum(path.stat().st_size for file in case.files for path in file.paths)
        if batch and (files + len(case.files) > _BATCH_FILES or size + its_size > _BATCH_BYTES):
            yield batch
            batch, files, size = [], 0, 0
        batch.append((key, case))
        files, size = files + len(case.files), size + its_size
    if batch:
        yield batch
