"""What the commands print. Results go to stdout, and everything else to stderr."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from overread.results import Estimate, Reading

if TYPE_CHECKING:
    from overread_client.schemas import Model

Show = Callable[[str, int, int], None]

_QUIET_S = 2.0  # between lines of progress in a log
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def say(text: str) -> None:
    """Print a line. Names from files cannot steer the terminal."""
    click.echo(_CONTROL.sub("\ufffd", text))


def warn(text: str) -> None:
    click.echo(_CONTROL.sub("\ufffd", text), err=True)


@contextmanager
def progress(quiet: bool = False) -> Iterator[Show]:
    """A bar on a terminal, and otherwise a line every few seconds."""
    if sys.stderr.isatty() and not quiet:
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("starting", total=None)
            yield lambda step, done, total: bar.update(task, description=step, completed=done, total=total)
        return
    shown = time.monotonic()

    def show(step: str, done: int, total: int) -> None:
        nonlocal shown
        if not quiet and time.monotonic() - shown > _QUIET_S:
            shown = time.monotonic()
            warn(f"{step} {done}/{total}")

    yield show


def describe_reading(reading: Reading) -> str:
    if reading.problem:
        return f"{reading.status}: {reading.problem.detail}"
    ranked = ", ".join(f"{each.label} {each.probability:.1%}" for each in reading.candidates[:3])
    if reading.unknown:
        return f"{reading.source}: unknown. {reading.reason} (Unreliable candidates: {ranked})"
    plausible = reading.plausible if len(reading.plausible) <= 5 else [f"{len(reading.plausible)} classes"]
    parts = [
        f"{reading.source}: {ranked}",
        f"plausible: {', '.join(plausible)}",
        f"similarity {reading.similarity:.2f} to {reading.neighbours[0].source} ({reading.neighbours[0].label})",
    ]
    return " | ".join([*parts, f"imputed: {', '.join(reading.imputed)}"] if reading.imputed else parts)


def describe_model(model: "Model") -> str:
    validation = model.validation
    figures = {
        "accuracy": (validation.accuracy, ".1%"),
        "balanced accuracy": (validation.balanced_accuracy, ".1%"),
        "AUC": (validation.auc, ".3f"),
        "Brier score": (validation.brier, ".3f"),
        "weighted kappa": (validation.kappa, ".3f"),
    }
    if len(model.classes) > 3:
        figures["top 3"] = (validation.top_3, ".1%")
    if model.positive:
        of_positive = validation.per_class[model.positive]
        figures["sensitivity"] = (of_positive.sensitivity, ".1%")
        figures["specificity"] = (of_positive.specificity, ".1%")
    state = "live" if model.live else f"not live; `overread models --live {model.name}@{model.version}` makes it so"
    lines = [
        f"{model.name}@{model.version} ({state})",
        f"  {model.modality}, {model.classifier}, {model.cases} cases in {len(model.classes)} classes",
        f"  validation: {validation.scheme}",
        *(f"    {name:18}{_figure(*figure)}" for name, figure in figures.items() if figure[0].value is not None),
        *(f"  {note}" for note in model.notes),
    ]
    return "\n".join(lines)


def _figure(estimate: Estimate, style: str) -> str:
    return f"{estimate.value:>6{style}}  (95% interval {estimate.low:{style}} to {estimate.high:{style}})"
