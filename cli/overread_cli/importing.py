"""Send a cohort's files to the gateway, skipping what it already holds."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from overread.cases import Case, sift
from overread.errors import Rejected, WrongCall
from overread.gathering import FileRules, Found, find_files, gather_files
from overread.results import Reading
from overread_cli.connection import Connection
from overread_cli.output import Show
from overread_client import Client, GatewayError
from overread_client.schemas import Import, Training


@dataclass(frozen=True)
class Inputs:
    modality: str
    paths: Sequence[str]
    label: str | None = None
    id_column: str | None = None
    labels: str | None = None


@dataclass
class Imported:
    """The ids of the stored cases in the order of the input, and what was left out."""

    cases: list[str] = field(default_factory=list)
    rejected: list[Reading] = field(default_factory=list)
    unlabelled: int = 0
    id_column: str | None = None


def import_inputs(gateway: Connection, training: Training, inputs: Inputs, imported: Imported, show: Show) -> None:
    modalities = {m.name: m for m in gateway.call(lambda client: list(client.modalities()))}
    if not (modality := modalities.get(inputs.modality)):
        raise WrongCall(f"There is no modality {inputs.modality!r}. Choose one of: {', '.join(modalities)}.")
    if modality.takes_rows and inputs.labels:
        raise WrongCall("--labels is for files. A table holds its own labels; name their column with --label.")
    gateway.call(lambda client: client.create_cohort(training.name, modality.name, training.options))
    send = _send_tables if modality.takes_rows else _send_files
    send(gateway, training.name, inputs, modality, imported, show)


def _send_tables(
    gateway: Connection, cohort: str, inputs: Inputs, rules: FileRules, imported: Imported, show: Show
) -> None:
    def send(found: Found | Rejected, client: Client) -> Import | Reading:
        if isinstance(found, Rejected):
            return found.reading
        try:
            return client.add_table(cohort, found.file, inputs.label, inputs.id_column)
        except Rejected as rejected:
            return rejected.reading
        except GatewayError as error:
            if error.status != 422:
                raise
            return Reading(source=found.file.name, status="rejected", problem=error.problem)

    files = list(find_files(inputs.paths, rules))
    for number, found in enumerate(files):
        show("importing", number, len(files))
        rows = gateway.call(partial(send, found))
        if isinstance(rows, Reading):
            imported.rejected.append(rows)
        else:
            imported.cases += rows.cases
            imported.rejected += rows.rejected
            imported.unlabelled += rows.unlabelled
            imported.id_column = imported.id_column or rows.id_column


def _send_files(
    gateway: Connection,
    cohort: str,
    inputs: Inputs,
    rules: FileRules,
    imported: Imported,
    show: Show,
) -> None:
    gathered = gather_files(inputs.paths, rules, inputs.labels, inputs.label, inputs.id_column)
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

    def send(client: Client, item: tuple[str, Case]) -> str:
        key, case = item
        about = {"source": case.source, "patient": case.patient, "attributes": case.attributes}
        known = stored.get(key)
        if known and known.label == case.label and all(getattr(known, name) == about[name] for name in about):
            return known.id
        return client.add_case(cohort, *case.files, label=case.label or "", key=key, **about).id

    readable, unreadable = sift(gathered.cases, keyed)
    imported.rejected += [rejected.reading for rejected in (*gathered.rejected, *unreadable.values())]
    for case_id in gateway.each(send, readable):
        imported.cases.append(case_id)
        show("importing", len(imported.cases), len(readable))
