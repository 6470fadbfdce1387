"""Have cases read: by uploading their files, or by measuring them here and sending only the numbers."""

import base64
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from overread.cases import Case, File
from overread.errors import Rejected, WrongCall
from overread.finding import Found
from overread.gathering import described, find_cases
from overread.heap import settle_heap
from overread.plan import Judging
from overread.results import Evidence, Problem, Reading
from overread.tables.names import match_names
from overread.tables.rows import rows_to_read
from overread_cli.connection import Connection
from overread_cli.output import Show
from overread_cli.stack.processes import ONE_THREAD
from overread_client import Client
from overread_client import schemas as s
from overread_client.local import measure_for


@dataclass(frozen=True)
class Sending:
    attributes: Mapping[str, str] = field(default_factory=dict)
    together: bool = False
    local: bool = False
    patient: str | None = None
    order: str | None = None


class _Unsent(Reading):
    """An input that never reached the gateway, and so has no id."""

    id: None = None
    model: str


def read_paths(
    gateway: Connection, name: str, paths: Sequence[str], judging: Judging, show: Show, sending: Sending | None = None
) -> Iterator[Reading]:
    sending = sending or Sending()
    model = gateway.call(lambda client: client.model(name))
    version = f"{model.name}@{model.version}"  # the same for all, even if another goes live meanwhile
    [modality] = [m for m in gateway.call(lambda client: list(client.modalities())) if m.name == model.modality]
    if sending.local:
        os.environ.update(ONE_THREAD | dict(os.environ))  # as the workers measure
    files = list(find_cases(paths, modality, sending.together))
    if modality.takes_rows and not sending.local and all(path.lower().endswith(".json") for path in paths):
        from overread_cli.bundles import read_bundles

        readings = read_bundles(gateway, version, paths, dict(judging, patient=sending.patient, order=sending.order))
    elif modality.takes_rows and (sending.patient or sending.order):
        raise WrongCall("--patient and --order are for files that are each a case. A table names its own patients.")
    elif modality.takes_rows:
        readings = _read_tables(gateway, model, version, files, judging, sending.local)
    else:
        readings = _read_files(gateway, model, version, modality, files, judging, sending)
    for number, reading in enumerate(readings, 1):
        show("reading", number, 0 if modality.takes_rows else len(files))
        yield reading if isinstance(reading, s.Reading) else _Unsent(**dict(reading), model=version)


def _asking(judging: Judging) -> dict[str, Any]:
    """A request that is made again after a fault reads nothing twice."""
    return {**dict(judging), "idempotency_key": secrets.token_hex(16)}


def _read_files(
    gateway: Connection,
    model: s.Model,
    version: str,
    modality: s.Modality,
    files: Sequence[Found | Rejected],
    judging: Judging,
    sending: Sending,
) -> Iterator[Reading]:
    def prepared(found: Found | Rejected) -> Callable[[Client], Reading] | Reading:
        if isinstance(found, Rejected):
            return found.reading
        case = described(found, modality, sending.attributes)
        about = {"source": case.source, "patient": sending.patient, "order": sending.order, **_asking(judging)}
        if not sending.local:
            return lambda client: client.read(version, *case.files, attributes=case.attributes, **about)
        try:
            measured = measure_for(model, case)
        except Rejected as rejected:
            return rejected.reading
        except (ValueError, ArithmeticError, LookupError, RuntimeError, MemoryError) as error:  # the rest is still read
            problem = Problem.of("failed", f"{case.source}: measuring failed ({error!r}).", 500)
            return Reading(source=case.source, status="failed", problem=problem)
        return lambda client: client.read_measured(version, measured, attributes=case.attributes, **about)

    def ask(client: Client, given: Callable[[Client], Reading] | Reading) -> Reading:
        try:
            return given if isinstance(given, Reading) else given(client)
        except Rejected as rejected:
            return rejected.reading

    return gateway.each(ask, map(prepared, files))


def _read_tables(
    gateway: Connection, model: s.Model, version: str, tables: Sequence[Found | Rejected], judging: Judging, local: bool
) -> Iterator[Reading]:
    settle_heap()
    for found in tables:
        try:
            if isinstance(found, Rejected):
                raise found
            if local:
                yield from _read_columns(gateway, model, version, found.file, judging)
            else:
                yield from gateway.stream(
                    partial(Client.read_table, model=version, table=found.file, **_asking(judging))
                )
        except Rejected as rejected:
            yield rejected.reading


def _read_columns(
    gateway: Connection, model: s.Model, version: str, table: File, judging: Judging
) -> Iterator[Reading]:
    """Of a table, only the rows' ids and the model's columns leave."""

    def row(case: Case) -> s.Row:
        names = filter(None, match_names(model.columns or (), list(case.measurements)))
        cells = {name: case.measurements[name] for name in names}
        return s.Row(source=case.source[:1024], patient=case.patient and case.patient[:1024], measurements=cells)

    entries = iter(rows_to_read(table, model.id_column))
    while some := list(islice(entries, s.MAX_BATCH // 2)):
        rows = [row(entry) for entry in some if isinstance(entry, Case)]
        done = iter(
            gateway.call(partial(Client.read_rows, model=version, rows=rows, **_asking(judging))) if rows else ()
        )
        yield from (next(done) if isinstance(entry, Case) else entry.reading for entry in some)


def save_evidence(evidence: Evidence, reading: s.Reading, folder: Path) -> Iterable[Path]:
    """Files are named after the reading's id, since a source may be any text."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{reading.id}.json").write_text(
        evidence.model_dump_json(exclude={"pictures", "files"}), encoding="utf-8"
    )
    named = {f"{name}.png": link for name, link in evidence.pictures.items()} | evidence.files
    pictures = {folder / f"{reading.id}.{Path(name).name}": link for name, link in named.items()}
    for path, link in pictures.items():
        path.write_bytes(base64.b64decode(link.partition(",")[2]))
    return [folder / f"{reading.id}.json", *pictures]
