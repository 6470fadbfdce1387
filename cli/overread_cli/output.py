"""What the commands print. Results go to stdout, and everything else to stderr."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

import click
from pydantic import BaseModel

from overread.results import Estimate, Evaluation, Figures, Reading
from overread.tables.names import some_of

if TYPE_CHECKING:
    from overread_client.schemas import Model

Show = Callable[[str, int, int], None]
T = TypeVar("T", bound=BaseModel)

_QUIET_S = 2.0  # between lines of progress in a log
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def say(text: str) -> None:
    """Print a line. Names from files cannot steer the terminal."""
    click.echo(_CONTROL.sub("\ufffd", text))


def warn(text: str) -> None:
    click.echo(_CONTROL.sub("\ufffd", text), err=True)


def tell(result: T, as_json: bool, in_words: Callable[[T], str]) -> None:
    if as_json:  # click.echo would take a fifth of a long table's time here
        sys.stdout.buffer.write(result.model_dump_json().encode() + b"\n")
        sys.stdout.buffer.flush()
    else:
        say(in_words(result))


def tell_all(
    results: Iterable[T], as_json: bool, in_words: Callable[[T], str], nothing: str = "", limit: int | None = None
) -> None:
    """An empty list says so, and so does one that `limit` cuts short."""
    count = 0
    for count, result in enumerate(results, 1):
        if limit and count > limit:
            warn("There are older ones. Raise --limit to see them.")
            break
        tell(result, as_json, in_words)
    if nothing and not count:
        warn(nothing)


def when(moment: datetime) -> str:
    """In the local zone, in which options take their times."""
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S %Z}"


@contextmanager
def progress(quiet: bool = False) -> Iterator[Show]:
    """A bar on a terminal, and otherwise a line every few seconds."""
    if sys.stderr.isatty() and not quiet:
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("starting", total=None)
            yield lambda step, done, total: bar.update(task, description=step, completed=done, total=total or None)
        return
    shown = time.monotonic()

    def show(step: str, done: int, total: int) -> None:
        nonlocal shown
        if not quiet and time.monotonic() - shown > _QUIET_S:
            shown = time.monotonic()
            warn(f"{step} {done}/{total}" if total else f"{step} {done}")

    yield show


def describe_reading(reading: Reading) -> str:
    if reading.problem:
        return f"{reading.status}: {reading.problem.detail}"
    if reading.status != "done":
        return f"{reading.source}: {reading.status}"
    ranked = ", ".join(f"{each.label} {each.probability:.1%}" for each in reading.candidates[:3])
    if reading.unknown:
        return f"{reading.source}: unknown. {reading.reason} (Unreliable candidates: {ranked})"
    plausible = reading.plausible if len(reading.plausible) <= 5 else [f"{len(reading.plausible)} classes"]
    parts = [
        f"{reading.source}: {ranked}",
        f"plausible: {', '.join(plausible)}",
        f"similarity {reading.similarity:.2f}"
        + "".join(f" to {n.source or 'a case'} ({n.label})" for n in reading.neighbours[:1]),
    ]
    if point := reading.operating_point:
        parts.append(f"{'flagged' if point.flagged else 'not flagged'} at {point.sensitivity:.0%} sensitivity")
    if reading.subgroup:
        parts.append(f"subgroup {reading.subgroup.number}")
    if reading.contributions:
        parts.append(", ".join(f"{name} {adds:+.1f}" for name, adds in islice(reading.contributions.items(), 2)))
    return " | ".join([*parts, f"imputed: {some_of(reading.imputed, 4)}"] if reading.imputed else parts)


def describe_model(model: "Model") -> str:
    validation = model.validation
    state = "live" if model.live else f"not live; `overread models --live {model.name}@{model.version}` makes it so"
    state = "withdrawn" if model.withdrawn else state
    lines = [
        f"{model.modality}, {model.classifier}, {model.cases} cases in {len(model.classes)} classes",
        f"validation: {validation.scheme}",
        *_figures(validation, model.positive),
        validation.verdict,
        *(f"Warning: {warning}" for warning in model.warnings),
        *model.notes,
    ]
    return "\n  ".join([f"{model.name}@{model.version} ({state})", *lines])


def describe_evaluation(evaluation: Evaluation, model: "Model") -> str:
    lines = [f"{model.name}@{model.version} on {evaluation.held_out} new cases, {evaluation.unknown} of them unknown"]
    lines += _figures(evaluation, model.positive)
    for other in evaluation.comparisons:
        lines.append(f"the model's gain over {other.name}, on {other.cases} cases:")
        for name in ("accuracy", "auc", "sensitivity", "specificity"):
            gain, style = getattr(other, f"{name}_difference"), "+.3f" if name == "auc" else "+.1%"
            lines += (
                [f"{_figure(name.replace('auc', 'AUC'), gain, style)}  p = {gain.p:.2g}"] if gain.p is not None else []
            )
    return "\n  ".join([*lines, *evaluation.notes])


def _figures(figures: Figures, positive: str | None) -> list[str]:
    shown = {
        "accuracy": (figures.accuracy, ".1%"),
        "balanced accuracy": (figures.balanced_accuracy, ".1%"),
        "top 3": (figures.top_3 if len(figures.per_class) > 3 else Estimate(), ".1%"),
        "AUC": (figures.auc, ".3f"),
        "Brier score": (figures.brier, ".3f"),
        "calibration slope": (figures.calibration_slope, ".2f"),
        "weighted kappa": (figures.kappa, ".3f"),
    }
    lines = [_figure(name, *figure) for name, figure in shown.items() if figure[0].value is not None]
    lines += [f"{_figure('AUC', c.auc, '.3f')}  for {n} or worse" for n, c in figures.or_worse.items() if c.auc.value]
    if (
        positive
        and (rates := figures.or_worse.get(positive) or figures.per_class[positive]).specificity.value is not None
    ):
        finding = positive + " or worse" * (positive in figures.or_worse)
        lines.append(f"{_figure('sensitivity', rates.sensitivity, '.1%')}  for {finding}")
        lines.append(_figure("specificity", rates.specificity, ".1%"))
    return lines


def _figure(name: str, estimate: Estimate, style: str) -> str:
    value, low, high = (f"{each:{style}}" for each in (estimate.value, estimate.low, estimate.high))
    return f"  {name:18}{value:>6}  (95% interval {low} to {high})"
