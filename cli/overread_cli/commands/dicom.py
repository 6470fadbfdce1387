import json
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any, get_args

import click

from overread.errors import OverreadError
from overread_cli import arguments
from overread_cli.connection import ask
from overread_cli.files import written
from overread_cli.output import say, tell, tell_all, warn, when
from overread_client.dicom import Dicom, DicomCaller, DicomRule, DicomSetup, Series, SeriesState


def _patterns(name: str, means: str) -> Callable[[arguments.Command], arguments.Command]:
    return click.option(name, multiple=True, metavar="TAG=PATTERN", callback=arguments.pairs, help=means)


def _describe(rule: DicomRule) -> str:
    match, unless = (", ".join(f"{tag}={each}" for tag, each in side.items()) for side in (rule.match, rule.unless))
    remarks = f"{unless and f' unless {unless}'}{', ignoring counts' if rule.ignore_counts else ''}"
    return f"rule {rule.name}: {rule.model} reads {match}{remarks}"


def _describe_setup(setup: DicomSetup) -> str:
    listening = f"{setup.ae_title} listens on {setup.listening}{' with TLS' if setup.tls else ''}."
    callers = (f"caller {each.ae_title} from {', '.join(map(str, each.hosts)) or 'any host'}" for each in setup.callers)
    state = listening if setup.listening else setup.problem or "C-STORE is off, since no caller is named."
    return "\n".join([state, *callers, *map(_describe, setup.rules)])


def _describe_series(each: Series) -> str:
    named = f"{each.patient or '-'}  {each.description} ({each.modality}, {each.instances})"
    read = (f"reading {r.id} by {r.model}: {r.state}. {r.problem.detail if r.problem else ''}" for r in each.readings)
    lines = [f"{each.id}  {when(each.created)}  {named}  {each.state}", *filter(None, [each.reason]), *read]
    return "\n    ".join(map(str.strip, lines))


@click.group()
def dicom() -> None:
    """Take series from a PACS, and route them to models. `overread destinations` sends results back."""


@dicom.command()
@arguments.as_json
def show(as_json: bool) -> None:
    """Show where C-STORE is taken, the callers and the rules."""
    tell(ask(Dicom, lambda gateway: gateway.setup()), as_json, _describe_setup)


@dicom.command()
@click.argument("ae_title")
@click.option("--host", "hosts", multiple=True, help="An IP address or network that it calls from.  [default: any]")
@arguments.as_json
def allow(as_json: bool, **given: Any) -> None:
    """Let an application entity send by C-STORE. The first one opens the port."""
    caller = arguments.checked(DicomCaller, given)
    tell(setup := ask(Dicom, lambda gateway: gateway.allow(caller)), as_json, _describe_setup)
    if not setup.listening:
        raise OverreadError(f"{caller.ae_title} is named, but it cannot call yet.")


@dicom.command()
@click.argument("ae_title")
def disallow(ae_title: str) -> None:
    """Remove a caller. With the last one, the port closes."""
    ask(Dicom, lambda gateway: gateway.disallow(ae_title))
    warn(f"Removed {ae_title}.")


@dicom.command()
@click.argument("name")
@click.option("--model", required=True, metavar="NAME", help="NAME for its live version, or NAME@2.")
@_patterns("--match", "Such as 'SeriesDescription=*t1*|*mprage*'. All must hold.")
@_patterns("--unless", "None may hold.")
@click.option("--ignore-counts", is_flag=True, help="For scanners whose instance numbers or image counts mislead.")
@arguments.as_json
def rule(as_json: bool, **given: Any) -> None:
    """Have a model read the series whose tags match. It replaces a rule of the same name."""
    asked = arguments.checked(DicomRule, given)
    tell(ask(Dicom, lambda gateway: gateway.set_rule(asked)), as_json, _describe)


@dicom.command("remove-rule")
@click.argument("name")
def remove_rule(name: str) -> None:
    """Remove a rule."""
    ask(Dicom, lambda gateway: gateway.remove_rule(name))
    warn(f"Removed {name}.")


@dicom.command()
@click.option("--state", "states", multiple=True, type=click.Choice(get_args(SeriesState)))
@click.option("--patient", metavar="ID", help="Only this patient's.")
@arguments.limit
@arguments.as_json
def series(states: tuple[str, ...], patient: str | None, limit: int, as_json: bool) -> None:
    """Show the series that have arrived, newest first: their readings, or why they have none."""
    found = ask(Dicom, lambda gateway: list(islice(gateway.series(states, patient), limit + 1)))
    tell_all(found, as_json, _describe_series, "No series fits.", limit)


@dicom.command()
@click.argument("ids", nargs=-1, required=True, metavar="SERIES...")
@click.option("--as-it-is", is_flag=True, help="Overlook a transfer that broke off, and counts.")
@arguments.as_json
def route(ids: tuple[str, ...], as_it_is: bool, as_json: bool) -> None:
    """Apply today's rules to series that have arrived."""
    tell_all(ask(Dicom, lambda gateway: [gateway.route(each, as_it_is) for each in ids]), as_json, _describe_series)


@dicom.command()
@click.argument("ids", nargs=-1, required=True, metavar="SERIES...")
@arguments.as_json
def dismiss(ids: tuple[str, ...], as_json: bool) -> None:
    """Take series that were not read off the worklist."""
    tell_all(ask(Dicom, lambda gateway: [gateway.dismiss(each) for each in ids]), as_json, _describe_series)


@dicom.command()
@click.argument("reading")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True, metavar="DIR")
@arguments.as_json
def results(reading: str, out: Path, as_json: bool) -> None:
    """Save a reading's report, summary picture and segmentation."""
    for name, content in ask(Dicom, lambda gateway: gateway.results(reading)).items():
        with written(path := out / Path(name).name) as file:
            file.write(content)
        say(json.dumps({"file": str(path)}) if as_json else str(path))
