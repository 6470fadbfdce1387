import json
from itertools import islice
from pathlib import Path
from typing import IO, Any

import click

from overread_cli import arguments
from overread_cli.arguments import Command
from overread_cli.connection import ask
from overread_cli.output import say, tell, tell_all, warn, when
from overread_client.destinations import Delivery, Destination, DestinationChange, Destinations, NewDestination

_EVENTS = ("finished", "reviewed", "none")


def _settings(command: Command) -> Command:
    for option in (
        arguments.as_json,
        click.option("--secret-file", type=click.File(encoding="utf-8-sig"), help="Holds the secret. - for stdin."),
        click.option(
            "--set", "options", multiple=True, metavar="OPTION=VALUE", callback=arguments.pairs,
            help="An option of its kind. OPTION=@FILE takes a file's text.",
        ),
        click.option("--event", "events", multiple=True, type=click.Choice(_EVENTS), help="Send only on these."),
        click.option("--model", "models", multiple=True, metavar="NAME", callback=arguments.names, help="Only these."),
    ):  # fmt: skip
        command = option(command)
    return command


def _given(
    models: list[str] | None, events: tuple[str, ...], options: dict[str, str], secret_file: IO[str] | None, **more: Any
) -> dict[str, Any]:
    values = {
        "models": models,
        "events": [f"reading.{event}" for event in events if event != "none"] if events else None,
        "options": {
            name: Path(value[1:]).read_text("utf-8-sig", "replace") if value.startswith("@") else value or None
            for name, value in options.items()
        },
        "secret": secret_file and " ".join(secret_file.read().split()),
    }
    return {name: value for name, value in (values | more).items() if value is not None}


def _describe(each: Destination) -> str:
    events = ", ".join(event.partition(".")[2] for event in each.events) or "no"
    line = f"{each.name}  {each.kind}  {each.address}  {events} readings of {', '.join(each.models or ['all'])}"
    state = f"{each.pending} pending, {each.failed} failed{', paused' if each.paused else ''}. {each.problem or ''}"
    return f"{line}  {state}".strip()


def _describe_delivery(each: Delivery) -> str:
    return f"{each.id}  {when(each.created)}  {each.event} {each.reading}  {each.status}  {each.problem or ''}".strip()


@click.group()
def destinations() -> None:
    """Send readings to a webhook, a FHIR server or a PACS."""


@destinations.command()
@click.argument("kind", type=click.Choice(["webhook", "fhir", "dicom"]))
@click.argument("name")
@click.argument("address")
@_settings
def add(as_json: bool, **given: Any) -> None:
    """Allow an address. For a webhook, print its new secret, which cannot be shown again."""
    new = arguments.checked(NewDestination, _given(**given))
    added = ask(Destinations, lambda gateway: gateway.add(new))
    if added.secret and not as_json:
        warn(f"Messages to {added.name} are signed with this secret:")
        say(added.secret)
    else:
        tell(added, as_json, _describe)


@destinations.command()
@click.argument("name")
@click.option("--address", help="Send there from now on.")
@click.option("--pause/--resume", "paused", default=None, help="Deliveries to a paused destination wait.")
@click.option("--all-models", is_flag=True, help="Send readings of all models again.")
@_settings
def change(name: str, all_models: bool, as_json: bool, **given: Any) -> None:
    """Change what is given. OPTION= removes an option."""
    asked = arguments.checked(DestinationChange, _given(**given) | ({"models": None} if all_models else {}))
    tell(ask(Destinations, lambda gateway: gateway.change(name, asked)), as_json, _describe)


@destinations.command("list")
@arguments.as_json
def list_(as_json: bool) -> None:
    """Show each destination, what waits for it, and why."""
    found = ask(Destinations, lambda gateway: list(gateway.all()))
    tell_all(found, as_json, _describe, "There is no destination. `overread destinations add` allows one.")


@destinations.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a destination with all its deliveries, sent or not."""
    ask(Destinations, lambda gateway: gateway.remove(name))
    warn(f"Removed {name}.")


@destinations.command()
@click.argument("name")
@click.option("--status", type=click.Choice(["pending", "delivered", "skipped", "failed"]))
@click.option("--reading", metavar="ID", help="Only this reading's.")
@arguments.limit
@arguments.as_json
def deliveries(name: str, status: str | None, reading: str | None, limit: int, as_json: bool) -> None:
    """Show a destination's deliveries, newest first."""
    found = ask(Destinations, lambda gateway: list(islice(gateway.deliveries(name, status, reading), limit + 1)))
    tell_all(found, as_json, _describe_delivery, "No delivery fits.", limit)


@destinations.command()
@click.argument("name")
@click.argument("readings", nargs=-1, required=True, metavar="READING...")
@arguments.as_json
def send(name: str, readings: tuple[str, ...], as_json: bool) -> None:
    """Queue readings by their ids, such as those from before the destination was added."""
    tell_all(
        ask(Destinations, lambda gateway: [gateway.send(name, each) for each in readings]), as_json, _describe_delivery
    )


@destinations.command()
@click.argument("name")
@click.argument("delivery", required=False)
@arguments.as_json
def retry(name: str, delivery: str | None, as_json: bool) -> None:
    """Try at once all deliveries that have failed or wait, or send one again."""
    count = ask(Destinations, lambda gateway: gateway.retry(name, delivery))
    say(json.dumps({"deliveries": count}) if as_json else f"Queued {count} again.")
