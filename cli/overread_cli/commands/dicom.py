from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from overread.errors import OverreadError
from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.output import say

if TYPE_CHECKING:
    from overread_client.dicom import Dicom, DicomRule, DicomSetup, Series

T = TypeVar("T")

_STATES = ("receiving", "routed", "incomplete", "rejected", "unmatched", "dismissed")


def _ask(request: "Callable[[Dicom], T]") -> T:
    from overread_client.dicom import Dicom

    with Connection() as gateway:
        return gateway.call(lambda client: request(Dicom(client)))


def _patterns(name: str, means: str) -> Callable[[arguments.Command], arguments.Command]:
    return click.option(name, multiple=True, metavar="TAG=PATTERN", callback=arguments.pairs, help=means)


def _describe(rule: "DicomRule") -> str:
    match, unless = (", ".join(f"{tag}={each}" for tag, each in side.items()) for side in (rule.match, rule.unless))
    remarks = f"{unless and f' unless {unless}'}{', ignoring counts' if rule.ignore_counts else ''}"
    return f"rule {rule.name}: {rule.model} reads {match}{remarks}"


def _show_setup(setup: "DicomSetup", as_json: bool) -> None:
    if as_json:
        return click.echo(setup.model_dump_json())
    listening = f"{setup.ae_title} listens on {setup.listening}{' with TLS' if setup.tls else ''}."
    callers = (f"caller {each.ae_title} from {', '.join(map(str, each.hosts)) or 'any host'}" for each in setup.callers)
    state = listening if setup.listening else setup.problem or "C-STORE is off, since no caller is named."
    return say("\n".join([state, *callers, *map(_describe, setup.rules)]))


def _show_series(found: "Iterable[Series]", as_json: bool) -> None:
    for each in found:
        named = f"{each.patient or '-'}  {each.description} ({each.modality}, {each.instances})"
        read = (
            f"reading {r.id} by {r.model}: {r.state}. {r.problem.detail if r.problem else ''}" for r in each.readings
        )
        lines = [f"{each.id}  {each.created:%F %T}  {named}  {each.state}", *filter(None, [each.reason]), *read]
        click.echo(each.model_dump_json()) if as_json else say("\n    ".join(map(str.strip, lines)))


@click.group()
def dicom() -> None:
    """Take series from a PACS, and route them to models. `overread destinations` sends results back."""


@dicom.command()
@arguments.as_json
def show(as_json: bool) -> None:
    """Show where C-STORE is taken, the callers and the rules."""
    _show_setup(_ask(lambda gateway: gateway.setup()), as_json)


@dicom.command()
@click.argument("ae_title")
@click.option("--host", "hosts", multiple=True, help="An IP address or network that it calls from.  [default: any]")
@arguments.as_json
def allow(as_json: bool, **given: Any) -> None:
    """Let an application entity send by C-STORE. The first one opens the port."""
    from overread_client.dicom import DicomCaller

    caller = arguments.checked(DicomCaller, given)
    _show_setup(setup := _ask(lambda gateway: gateway.allow(caller)), as_json)
    if not setup.listening:
        raise OverreadError(f"{caller.ae_title} is named, but it cannot call yet.")


@dicom.command()
@click.argument("ae_title")
def disallow(ae_title: str) -> None:
    """Remove a caller. With the last one, the port closes."""
    _ask(lambda gateway: gateway.disallow(ae_title))


@dicom.command()
@click.argument("name")
@click.option("--model", required=True, help="NAME for its live version, or NAME@2.")
@_patterns("--match", "Such as 'SeriesDescription=*t1*|*mprage*'. All must hold.")
@_patterns("--unless", "None may hold.")
@click.option("--ignore-counts", is_flag=True, help="For scanners whose instance numbers or image counts mislead.")
@arguments.as_json
def rule(as_json: bool, **given: Any) -> None:
    """Have a model read the series whose tags match. It replaces a rule of the same name."""
    from overread_client.dicom import DicomRule

    asked = arguments.checked(DicomRule, given)
    added = _ask(lambda gateway: gateway.set_rule(asked))
    click.echo(added.model_dump_json()) if as_json else say(_describe(added))


@dicom.command("remove-rule")
@click.argument("name")
def remove_rule(name: str) -> None:
    """Remove a rule."""
    _ask(lambda gateway: gateway.remove_rule(name))


@dicom.command()
@click.option("--state", "states", multiple=True, type=click.Choice(_STATES))
@click.option("--patient", metavar="ID")
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True)
@arguments.as_json
def series(states: tuple[str, ...], patient: str | None, limit: int, as_json: bool) -> None:
    """Show the series that have arrived, newest first: their readings, or why they have none."""
    _show_series(_ask(lambda gateway: list(islice(gateway.series(states, patient), limit))), as_json)


@dicom.command()
@click.argument("ids", nargs=-1, required=True, metavar="SERIES...")
@click.option("--as-it-is", is_flag=True, help="Overlook a transfer that broke off, and counts.")
@arguments.as_json
def route(ids: tuple[str, ...], as_it_is: bool, as_json: bool) -> None:
    """Apply today's rules to series that have arrived."""
    _show_series(_ask(lambda gateway: [gateway.route(each, as_it_is) for each in ids]), as_json)


@dicom.command()
@click.argument("ids", nargs=-1, required=True, metavar="SERIES...")
def dismiss(ids: tuple[str, ...]) -> None:
    """Take series that were not read off the worklist."""
    _ask(lambda gateway: [gateway.dismiss(each) for each in ids])


@dicom.command()
@click.argument("reading")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True, metavar="DIR")
def results(reading: str, out: Path) -> None:
    """Save a reading's report, summary picture and segmentation."""
    made = _ask(lambda gateway: gateway.results(reading))
    out.mkdir(parents=True, exist_ok=True)
    for name, content in made.items():
        (path := out / Path(name).name).write_bytes(content)
        say(str(path))
