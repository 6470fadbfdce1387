import json
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from overread_cli import arguments
from overread_cli.output import say, tell, warn, when
from overread_runtime.roles import ROLES

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from overread_client.administration import Key


def _record() -> "AbstractContextManager[Connection]":
    from overread_runtime.backends import open_backends

    return open_backends().record.write()


@click.group()
def keys() -> None:
    """Create, list and revoke API keys, directly on the record."""


@keys.command()
@click.option("--role", type=click.Choice(list(ROLES)), required=True)
@click.option("--name", default="", help="Who or what holds the key.")
@click.option(
    "--model", "models", metavar="NAME", multiple=True, callback=arguments.names, help="Limit it to these models."
)
@click.option(
    "--cohort", "cohorts", metavar="NAME", multiple=True, callback=arguments.names, help="And to these cohorts."
)
@click.option(
    "--expires", metavar="WHEN", callback=arguments.moment(+1), help="After a span such as 90d or 12h, or at a date."
)
@click.option("--rate", type=click.IntRange(1), metavar="N", help="Calls a minute, in place of the default limit.")
@arguments.as_json
def create(name: str, as_json: bool, **asked: Any) -> None:
    """Print a new key. It cannot be shown again.

    With --model or --cohort, which may be repeated, it reaches no other model and no other cohort.
    """
    from overread_client.administration import NewKey
    from overread_runtime.record import audit
    from overread_runtime.record.keys import issue_key

    wanted = arguments.checked(NewKey, {**asked, "name": "-"})
    wanted = wanted.model_copy(update={"name": name})  # only here may it have none
    with _record() as db:
        made = issue_key(db, wanted)
        audit.append(db, [audit.Entry("create_key", "changed", [made.id])])
    tell(made, as_json, lambda made: made.key or "")


@keys.command("list")
@arguments.as_json
def list_(as_json: bool) -> None:
    """Show the id, role, name and limits of each key that has not been revoked."""
    from overread_runtime.record.keys import list_keys, present_key

    with _record() as db:
        found = [present_key(row) for row in list_keys(db)]
    for key in found:
        fields = {
            "id": key.id,
            "created": key.created.isoformat(timespec="seconds"),
            "role": key.role,
            "name": key.name,
        }
        limits = key.model_dump(mode="json", include={"cohorts", "models", "expires", "rate"})
        say(json.dumps(fields | limits) if as_json else "  ".join([*fields.values(), *_in_words(key)]))
    if not found:
        warn("There is no key. `overread keys create` makes one.")


def _in_words(key: "Key") -> list[str]:
    words = []
    if (key.models, key.cohorts) != (None, None):
        words += [f"{kind}: {', '.join(getattr(key, kind) or ['none'])}" for kind in ("models", "cohorts")]
    if key.expires:
        words.append(f"{'expires' if key.expires > datetime.now(UTC) else 'expired'} {when(key.expires)}")
    return [*words, f"{key.rate} calls a minute"] if key.rate else words


@keys.command()
@click.argument("key_id", metavar="ID")
def revoke(key_id: str) -> None:
    """Make a key useless at once."""
    from overread_runtime.record import audit
    from overread_runtime.record.keys import revoke_key

    with _record() as db:
        revoke_key(db, key_id)
        audit.append(db, [audit.Entry("revoke_key", "changed", [key_id])])
    warn(f"Revoked {key_id}.")
