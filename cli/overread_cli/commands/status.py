import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from overread_cli import arguments
from overread_cli.main import SOME_INPUT_FAILED
from overread_cli.output import tell

if TYPE_CHECKING:
    from overread_client.administration import System


@click.command()
@arguments.as_json
def status(as_json: bool) -> None:
    """Show the stores, queues and workers, and say what is wrong. Exits with 1 if something is.

    It starts nothing. If the gateway does not answer, it asks the stores themselves.
    """
    from overread_cli.examining import examine

    system = examine()
    tell(system, as_json, lambda system: "\n".join(_lines(system)))
    if system.problems:
        raise SystemExit(SOME_INPUT_FAILED)


def _lines(system: "System") -> Iterator[str]:
    yield f"Overread {system.version}".strip()
    yield from _table(("service", "state"), [(name, "up" if up else "DOWN") for name, up in system.services.items()])
    heard = system.services.get("redis")
    yield from _table(
        ("queue", "waiting", "running", "oldest", "failed", "workers"),
        [
            (q.name, q.queued, q.running, _age(q.waited_s), q.failed, _staff(q.workers, q.stalled) if heard else "?")
            for q in system.queues
        ],
    )
    yield from _table(
        ("worker", "stage", "lanes", "heard", "job"),
        [
            (w.name, w.stage, ",".join(w.lanes), f"{time.time() - w.seen.timestamp():.0f} s ago", w.job or "idle")
            for w in system.workers
        ],
    )
    yield from _table(
        ("destination", "kind", "state", "pending", "oldest", "failed"),
        [(d.destination, d.kind, d.state, d.pending, _age(d.waited_s), d.failed) for d in system.deliveries],
    )
    yield ""
    yield from (f"Warning: {warning}" for warning in system.warnings)
    yield from [f"Wrong: {problem}" for problem in system.problems] or ["Work can be done."]


def _staff(workers: int, stalled: bool) -> str:
    return "NONE" if stalled else str(workers)


def _age(seconds: float) -> str:
    return "-" if not seconds else f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def _table(head: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    if rows:
        cells = [list(map(str, row)) for row in (head, *rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        yield ""
        yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
