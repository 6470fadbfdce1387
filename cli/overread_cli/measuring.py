"""Measure files on all cores, into a folder that mirrors theirs, resuming where an earlier run stopped."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from overread.cases import Case, Value, as_dict
from overread.contact_sheet import Tile, contact_sheet
from overread.errors import Rejected
from overread.finding import Found, without_suffix
from overread.gathering import find_cases
from overread.modality import Modality, Options
from overread.results import NOTICE, Problem, Status
from overread.spreadsheets import write_csv
from overread.tables.rows import rows_to_read
from overread_cli.output import Show
from overread_cli.stack.processes import ONE_THREAD, cores, die_with_parent

TABLE, SHEET = "measurements.csv", "contact_sheet.html"
_RECEIPTS = ".measured"


class Measurement(BaseModel):
    source: str
    status: Status = "done"
    measurements: dict[str, Value] = {}
    missing: dict[str, str] = {}  # why a measurement is null
    artifacts: dict[str, str] = {}
    problem: Problem | None = None
    notice: str = NOTICE

    @classmethod
    def of_rejection(cls, rejected: Rejected) -> "Measurement":
        return cls(source=rejected.source, status="rejected", problem=rejected.problem)


@dataclass(frozen=True)
class _Task:
    modality: Modality
    options: Options
    found: Found
    out: Path
    stem: Path  # of the outputs, under `out`


def measure_paths(
    modality: Modality, options: Options, paths: Sequence[str], out: Path, show: Show, together: bool = False
) -> Iterator[Measurement]:
    os.environ.update(ONE_THREAD | dict(os.environ))  # first, since looking for DICOM images loads NumPy
    files = [found for found in find_cases(paths, modality, together) if not _is_output(found, out)]
    if modality.takes_rows:
        entries = (e for f in files for e in ([f] if isinstance(f, Rejected) else rows_to_read(f.file, None)))
        for entry in entries:
            if isinstance(entry, Rejected):
                yield Measurement.of_rejection(entry)
            else:
                yield Measurement(source=entry.source, measurements=as_dict(entry.measurements))
        return
    cases = [found for found in files if isinstance(found, Found)]
    stems = _stems([found.source for found in cases], paths, modality)
    tasks = [_Task(modality, options, found, out, stem) for found, stem in zip(cases, stems, strict=True)]
    with closing(_measure_all(tasks)) as results:
        for number, found in enumerate(files, 1):
            yield Measurement.of_rejection(found) if isinstance(found, Rejected) else next(results)
            show("measuring", number, len(files))


def _measure_all(tasks: Sequence[_Task]) -> Generator[Measurement]:
    """A process that dies takes its pool with it, so the next file is then tried alone."""
    done, alone = 0, False
    while some := tasks[done : done + 1 if alone else None]:
        with ProcessPoolExecutor(min(cores(), len(some)), initializer=die_with_parent) as pool:
            try:
                for result in pool.map(_measure, some):
                    done += 1
                    yield result
                alone = False
            except BrokenProcessPool:
                if alone:
                    done += 1
                    yield _failure(some[0], "its process crashed, or was killed for lack of memory")
                alone = not alone
            finally:
                pool.shutdown(cancel_futures=True)


def _failure(task: _Task, cause: str) -> Measurement:
    problem = Problem.of("failed", f"{task.found.source}: measuring failed ({cause}).", 500)
    return Measurement(source=task.found.source, status="failed", problem=problem)


def _is_output(found: Found | Rejected, out: Path) -> bool:
    """Whether an earlier run wrote the file, which happens when DIR lies among the inputs."""
    if isinstance(found, Rejected) or not (path := Path(found.file.name).resolve()).is_relative_to(out.resolve()):
        return False
    inside = path.relative_to(out.resolve())
    parts = inside.name.split(".")
    owners = (inside.with_name(".".join([*parts[:-cut], "json"])) for cut in (2, 3) if len(parts) > cut)
    return inside == Path(TABLE) or any((out / _RECEIPTS / owner).exists() for owner in owners)


def _stems(sources: Sequence[str], paths: Sequence[str], modality: Modality) -> list[Path]:
    """Each case's place below the folder that all inputs share. `a.jpg` and `a.png` keep their suffixes."""
    absolute = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100  (links must not be resolved)
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in absolute if path.exists()]))
    places = [Path(os.path.relpath(source, root)) for source in sources]
    places = [place if place.name else Path(root.name) for place in places]  # the folder itself may be the case
    uses = Counter(without_suffix(place, modality) for place in set(places))
    return [place if uses[short := without_suffix(place, modality)] > 1 else short for place in places]


def _measure(task: _Task) -> Measurement:
    from overread.measuring import measure  # NumPy must load after the number of threads is set

    receipt = task.out / _RECEIPTS / f"{task.stem}.json"
    state = None
    with suppress(OSError, ValueError):
        stats = [path.stat() for file in task.found.files for path in file.paths]
        asked = [task.found.source, str(task.out), task.modality.name, task.modality.block_keys(task.options)]
        state = [*asked, *([stat.st_size, stat.st_mtime_ns] for stat in stats)]
        earlier_state, earlier = json.loads(receipt.read_text())
        if earlier_state == state and all(Path(path).exists() for path in earlier["artifacts"].values()):
            return Measurement(**earlier)
    try:
        measured = measure(task.modality.name, Case(task.found.source, task.found.files), task.options.model_dump())
    except Rejected as rejected:
        return Measurement.of_rejection(rejected)
    except Exception as error:  # one file must not end a run of thousands
        return _failure(task, repr(error))
    result = Measurement(source=task.found.source, measurements=dict(measured.scalars), missing=dict(measured.missing))
    for folder in ((task.out / task.stem).parent, receipt.parent):
        folder.mkdir(parents=True, exist_ok=True)
    for name, content in measured.pictures.items():
        path = task.out / f"{task.stem}.{name}"
        path.write_bytes(content)
        result.artifacts[name.partition(".")[0]] = str(path)
    receipt.write_text(json.dumps([state, result.model_dump()]))
    return result


def write_table(results: Sequence[Measurement], out: Path) -> Path:
    names = list(dict.fromkeys(name for result in results for name in result.measurements))
    rows = (
        [r.source, r.status, *map(r.measurements.get, names), _reasons(r), r.problem and r.problem.detail, NOTICE]
        for r in results
    )
    with (out / TABLE).open("w", newline="", encoding="utf-8", errors="replace") as file:
        write_csv(file, [["source", "status", *names, "missing", "problem", "notice"], *rows])
    return out / TABLE


def _reasons(result: Measurement) -> str:
    """Each reason once, after the names that it explains."""
    names = defaultdict(list)
    for name, reason in result.missing.items():
        names[reason].append(name)
    return " | ".join(f"{', '.join(explained)}: {reason}" for reason, explained in names.items())


def write_sheet(results: Sequence[Measurement], out: Path) -> Path:
    """A case shows its first picture, and is ranked by its measurement `quality` if its modality has one."""
    tiles = []
    for result in results:
        pictures = (Path(path) for path in result.artifacts.values() if path.endswith((".png", ".jpg")))
        picture = next((path.relative_to(out).as_posix() for path in pictures), None)
        quality = result.measurements.get("quality")
        if picture or result.problem:
            score = quality if isinstance(quality, float) else None
            problem = result.problem.detail.removeprefix(f"{result.source}: ") if result.problem else None
            tiles.append(Tile(result.source, picture, score, len(result.missing), problem))
    (out / SHEET).write_text(contact_sheet(tiles), encoding="utf-8", errors="replace")
    return out / SHEET
