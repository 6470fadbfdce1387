import json
from typing import IO, Any

import click

from overread.errors import WrongCall
from overread_cli import arguments
from overread_cli.connection import ask
from overread_cli.output import say, tell, tell_all, warn, when
from overread_client.health_record import Caller, Feedback, HealthRecord, Mapping, NewCaller


def _json_in(file: IO[bytes]) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            names = [name for name, _ in pairs]
            raise ValueError(f"{max(found, key=names.count)!r} is given twice")
        return found

    try:
        return json.loads(file.read(), object_pairs_hook=without_repeats)
    except UnicodeDecodeError:
        raise WrongCall(f"{file.name} is not Unicode. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise WrongCall(f"{file.name} is not JSON: {error}.") from None


def _show(mapping: Mapping, as_json: bool) -> None:
    """A line for each column, for a person to check and edit."""
    given = mapping.model_dump(exclude_defaults=True)
    columns = [f"    {json.dumps({name: source})[1:-1]}" for name, source in given.pop("columns", {}).items()]
    others = "".join(f"  {json.dumps({name: value})[1:-1]},\n" for name, value in given.items())
    tell(mapping, as_json, lambda _: "{\n" + others + '  "columns": {\n' + ",\n".join(columns) + "\n  }\n}")
    if unmapped := [name for name, source in mapping.columns.items() if source is None]:
        warn(f"Not mapped, and so filled in for every patient: {', '.join(unmapped)}.")


@click.group()
def fhir() -> None:
    """Map a model's columns to FHIR, give readings as bundles, and set up CDS Hooks."""


@fhir.command()
@click.argument("name")
@arguments.as_json
def suggest(name: str, as_json: bool) -> None:
    """Print a draft of a table model's mapping to LOINC codes and UCUM units. Check it, then give it to `map`."""
    _show(ask(HealthRecord, lambda gateway: gateway.suggested_mapping(name)), as_json)


@fhir.command("map")
@click.argument("name")
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--remove", is_flag=True, help="Remove the mapping, and with it the CDS Hooks service.")
@arguments.as_json
def map_(name: str, file: IO[bytes] | None, remove: bool, as_json: bool) -> None:
    """Store the mapping in FILE for all versions of a model, and print it. With no file, print the stored one."""
    if remove:
        ask(HealthRecord, lambda gateway: gateway.unmap(name))
        warn(f"Removed the mapping of {name}.")
    elif file:
        given = arguments.checked(Mapping, _json_in(file))
        _show(ask(HealthRecord, lambda gateway: gateway.map(name, given)), as_json)
    else:
        _show(ask(HealthRecord, lambda gateway: gateway.mapping(name)), as_json)


@fhir.command()
@click.argument("reading")
@click.option("--transaction", is_flag=True, help="In the form that can be posted to a FHIR server.")
@click.option(
    "--set",
    "naming",
    multiple=True,
    metavar="OPTION=VALUE",
    callback=arguments.pairs,
    help="patient_system, order_system or resource_ids.",
)
@arguments.as_json
def bundle(reading: str, transaction: bool, naming: dict[str, str], as_json: bool) -> None:
    """Print a reading, given by its id, as a FHIR R4 bundle."""
    query = naming | {"type": "transaction" if transaction else "collection"}
    say(json.dumps(ask(HealthRecord, lambda gateway: gateway.bundle(reading, **query)), indent=None if as_json else 2))


@fhir.command()
@click.argument("name")
@arguments.as_json
def feedback(name: str, as_json: bool) -> None:
    """Show what users did with a model's CDS Hooks cards."""
    found = ask(HealthRecord, lambda gateway: list(gateway.feedback(name)))
    tell_all(found, as_json, _describe_feedback, "No card has had feedback.")


def _describe_feedback(each: Feedback) -> str:
    why = each.overrideReason
    told = [why.reason.code if why.reason else None, why.userComment] if why else []
    return "  ".join(filter(None, [each.card.replace("-", ""), when(each.outcomeTimestamp), each.outcome, *told]))


@fhir.group()
def callers() -> None:
    """The health records that may call the CDS Hooks services with signed tokens."""


def _describe_caller(each: Caller) -> str:
    return f"{each.name}  {each.issuer}  calls {each.base_url}/cds-services for {', '.join(each.models or ['all'])}"


@callers.command()
@click.argument("name")
@click.option("--issuer", required=True, help="Its tokens' `iss`.")
@click.option("--jwks", type=click.File("rb"), help="Its public keys, as a JWK Set.")
@click.option("--jwks-url", metavar="URL", help="Or where they are published.")
@click.option("--ca", type=click.File(errors="replace"), help="The certificates to trust there, as PEM.")
@click.option("--base-url", metavar="URL", help="The gateway's, as it calls it.  [default: the public one, or this]")
@click.option("--model", "models", multiple=True, metavar="NAME", callback=arguments.names, help="Only these.")
@arguments.as_json
def add(jwks: IO[bytes] | None, ca: IO[str] | None, as_json: bool, **given: Any) -> None:
    """Trust a health record's tokens."""
    given |= {"jwks": jwks and _json_in(jwks), "ca": ca and ca.read()}
    new = arguments.checked(NewCaller, given)
    tell(ask(HealthRecord, lambda gateway: gateway.add_caller(new)), as_json, _describe_caller)


@callers.command("list")
@arguments.as_json
def list_(as_json: bool) -> None:
    """Show each caller, and the address that its tokens must name."""
    found = ask(HealthRecord, lambda gateway: list(gateway.callers()))
    tell_all(found, as_json, _describe_caller, "There is no caller. `overread fhir callers add` trusts one.")


@callers.command()
@click.argument("name")
def remove(name: str) -> None:
    """Refuse a caller's tokens from now on."""
    ask(HealthRecord, lambda gateway: gateway.remove_caller(name))
    warn(f"Removed {name}.")
