"""Time each modality's measure, train and read through the library, the command line, the API and the console.

    ./run python -m benchmarks.matrix [--modality M] [--size S] [--work W] [--through I] [--antspyx PYTHON] ...

It prints each time and peak memory, with the ratios to the bare library call and to the peers whose environments are
given. It fails if an import of a tenfold cohort of files takes over 1.3 times as long as `overread measure`.
"""

import argparse
import json
import resource
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks import workloads
from benchmarks.interfaces import INTERFACES, MODEL, Interface, Work
from benchmarks.peers import PEERS
from benchmarks.workloads import TIMES, USUAL_CASES, Workload
from overread_client import Client, GatewayError
from tests.stacks import running_stack, until

WORKS = ("measure", "train", "read")
MOST_FOR_AN_IMPORT = 1.3
_READING_S, _MOST_READINGS = 1.5, 15

Cell = dict[str, float]  # seconds, and where they are known megabytes and cores


def of_commands_s() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def watched(work: Work, processes: Callable, is_imported: Callable[[], bool] = lambda: False) -> tuple[Cell, Cell]:
    """The whole work, and its part until the import is measured. Looking takes about 3% of a core."""
    ended, peak, imported = threading.Event(), [0.0], {}

    def watch() -> None:
        for ending in iter(lambda: ended.wait(min(0.02 + (time.perf_counter() - started) / 50, 0.25)), None):
            with suppress(psutil.Error):
                peak.append(sum(each.memory_info().rss for each in processes()) / 1e6)
            if not imported and is_imported():
                imported.update(seconds=time.perf_counter() - started, megabytes=max(peak))
            if ending:
                return

    started, before = time.perf_counter(), of_commands_s()
    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch)
        try:
            work()
            seconds = time.perf_counter() - started
        finally:
            ended.set()
        watching.result()
    return {"seconds": seconds, "megabytes": max(peak), "cores": (of_commands_s() - before) / seconds}, imported


def is_imported(client: Client, name: str, load: Workload) -> bool:
    if load.is_table:  # its training is asked for next. Counting the rows again and again would slow the import
        return any(job.cohort == name for job in client.jobs())
    with suppress(GatewayError):  # until the cohort exists
        cohort = client.cohort(name)
        return cohort.cases + cohort.rejected == load.cases and not cohort.measuring
    return False


def reading(interface: Interface, load: Workload) -> Cell:
    """The first reading warms it and gives the memory. The time is the median of those that follow."""
    cell, times = watched(interface.read(load), partial(interface.processes, "read"))[0], []
    deadline = time.monotonic() + _READING_S
    while not times or (len(times) < _MOST_READINGS and time.monotonic() < deadline):
        work, started = interface.read(load), time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return cell | {"seconds": statistics.median(times)}


def through(name: str, interface: Interface, load: Workload, works: list[str]) -> Iterator[tuple[str, Cell]]:
    with interface.stack.client() as client:
        until(lambda: not any(queue.queued or queue.running for queue in client.system().queues))
        measures = hasattr(interface, "measure")
        if "measure" in works and measures:
            yield "measure", watched(interface.measure(load), partial(interface.processes, "measure"))[0]
        if "train" in works or ("measure" in works and not measures):
            cohort = f"{name} {load.cases}"
            importing = (lambda: False) if name == "library" else partial(is_imported, client, cohort, load)
            whole, imported = watched(interface.train(load, cohort), partial(interface.processes, "train"), importing)
            yield "train", whole
            if imported:
                yield "import" if measures else "measure", imported
        if "read" in works:
            yield "read", reading(interface, load)


def run(modality: str, asked: argparse.Namespace, folder: Path) -> Iterator[tuple[str, Cell]]:
    loads = {size: workloads.write(modality, size, folder / size, asked.scale) for size in {"usual", *asked.size}}
    (folder / "home").mkdir()
    with running_stack(folder / "home", "embedded") as stack:
        stack.run("train", modality, loads["usual"].cohort, "--name", MODEL)
        for name in asked.through:
            with INTERFACES[name](stack, loads["usual"]) as interface:
                for size in asked.size:
                    for work, cell in through(name, interface, loads[size], asked.work):
                        yield f"{modality} {size} {work} {name}", cell
    if (peer := PEERS.get(modality)) and (python := getattr(asked, peer.option)):
        each_s = peer.seconds_a_case(python, sorted(loads["usual"].cohort.glob("*/*")))
        for size in TIMES:
            yield (
                f"{modality} {size} measure peer",
                {"seconds": each_s * USUAL_CASES[modality] * TIMES[size] * asked.scale},
            )


def report(cells: dict[str, Cell]) -> bool:
    """Whether each import kept its limit."""
    print(f"{'':38}{'seconds':>9}{'peak MB':>9}{'/ library':>11}{'peer /':>8}")
    kept = True
    for modality, size, work, name in product(USUAL_CASES, TIMES, ("measure", "import", "train", "read"), INTERFACES):
        if not (cell := cells.get(f"{modality} {size} {work} {name}")):
            continue
        like = f"{modality} {size} {'measure' if work == 'import' else work}"
        bare, peer, command = (cells.get(f"{like} {other}") for other in ("library", "peer", "command"))
        line = f"{modality:9}{size:9}{work:9}{name:11}{cell['seconds']:9.3f}{cell['megabytes']:9.0f}"
        line += f"{cell['seconds'] / bare['seconds']:11.2f}" if bare else " " * 11
        line += f"{peer['seconds'] / cell['seconds']:8.1f}" if peer else " " * 8
        if (work, name) == ("measure", "command"):
            line += f"  {cell['cores']:.2f} cores busy"
        elif work in ("measure", "import") and name != "library" and command:
            line += f"  {(ratio := cell['seconds'] / command['seconds']):.2f}x `overread measure`"
            kept &= ratio <= MOST_FOR_AN_IMPORT or (size, name) != ("tenfold", "command") or modality == "table"
        print(line.rstrip())
    return kept


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for option, choices in {"modality": USUAL_CASES, "size": TIMES, "work": WORKS, "through": INTERFACES}.items():
        parser.add_argument(f"--{option}", nargs="*", choices=list(choices), default=list(choices))
    for peer in PEERS.values():
        parser.add_argument(f"--{peer.option}", metavar="PYTHON", help="the interpreter of an environment that has it")
    parser.add_argument("--scale", type=int, default=1, help="multiply the cases of every cohort")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="add to the results in FILE, to run in pieces")
    asked = parser.parse_args()
    cells = json.loads(asked.keep.read_text()) if asked.keep and asked.keep.exists() else {}
    for modality in asked.modality:
        with TemporaryDirectory() as folder:
            for key, cell in run(modality, asked, Path(folder)):
                print(f"{key}: {cell['seconds']:.3f} s", file=sys.stderr)
                cells[key] = cell
                if asked.keep:
                    asked.keep.write_text(json.dumps(cells, indent=1))
    sys.exit(not report(cells))


if __name__ == "__main__":
    main()
