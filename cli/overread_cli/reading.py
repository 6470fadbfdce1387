"""Have cases read: by uploading their files, or by measuring them here and sending only the numbers."""

import base64
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from overread.cases import Case
from overread.errors import Rejected
from overread.finding import Found
from overread.gathering import described, find_cases
from overread.plan import Judging
from overread.results import Evidence, Problem, Reading
from overread.tables.names import match_names
from overread.tables.rows import rows_to_read
from overread_cli.connection import Connection
from overread_cli.output import Show
from overread_cli.stack.processes import ONE_THREAD
from overread_client import Client
from overread_client import schemas as s
from overread_client.local import Local, measure_for


@dataclass(frozen=True)
class Sending:
    attributes: Mapping[str, str]
    together: bool
    local: bool


class _Unsent(Reading):
    """An input that never reached the gateway, and so has no id."""

    id: None = None
    model: str


def read_paths(
    gateway: Connection, name: str, paths: Sequence[str], judging: Judging, show: Show, sending: Sending | None = None
) -> Iterator[Reading]:
    sending = sending or Sending({}, together=False, local=False)
    model = gateway.call(lambda client: client.model(name))
    version = f"{model.name}@{model.version}"  # the same for all, even if another goes live meanwhile
    [modality] = [m for m in gateway.call(lambda client: list(client.modalities())) if m.name == model.modality]

    def prepared(found: Found | Rejected) -> Reading | tuple[Case, Local | None]:
        if isinstance(found, Rejected):
            return found.reading
        case = described(found, modality, sending.attributes)
        try:
            return case, measure_for(model, case) if sending.local and not modality.takes_rows else None
        except Rejected as rejected:
            return rejected.reading
        except (ValueError, ArithmeticError, LookupError, RuntimeError, MemoryError) as error:  # the rest is still read
            problem = Problem.of("failed", f"{case.source}: measuring failed ({error!r}).", 500)
            return Reading(source=case.source, status="failed", problem=problem)

    def ask(client: Client, given: Reading | tuple[Case, Local | None]) -> Sequence[Reading]:
        if isinstance(given, Reading):
            return [given]
        case, measured = given
        about = {"source": case.source, "attributes": case.attributes, **dict(judging)}
        try:
            if modality.takes_rows and sending.local:
                return list(_read_columns(client, model, version, case, judging))
            if modality.takes_rows:
                return client.read_batch(version, case.files[0], **dict(judging))
            if measured:
                return [client.read_measured(version, measured, **about)]
            return [client.read(version, *case.files, **about)]
        except Rejected as rejected:
            return [rejected.reading]

    if sending.local:
        os.environ.update(ONE_THREAD | dict(os.environ))  # as the workers measure
    files = list(find_cases(paths, modality, sending.together))
    for number, readings in enumerate(gateway.each(ask, map(prepared, files)), 1):
        show("reading", number, len(files))
        yield from (each if isinstance(each, s.Reading) else _Unsent(**dict(each), model=version) for each in readings)


def _read_columns(client: Client, model: s.Model, version: str, table: Case, judging: Judging) -> Iterator[Reading]:
    """Of a table, only the rows' ids and the model's columns leave."""

    def row(case: Case) -> s.Row:
        names = filter(None, match_names(model.columns or (), list(case.measurements)))
        cells = {name: case.measurements[name] for name in names}
        return s.Row(source=case.source[:1024], patient=case.patient and case.patient[:1024], measurements=cells)

    entries = iter(rows_to_read(table.files[0], model.id_column))
    while some := list(islice(entries, s.MAX_BATCH // 2)):
        rows = [row(entry) for entry in some if isinstance(entry, Case)]
        done = iter(client.read_rows(version, rows, **dict(judging)) if rows else ())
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
