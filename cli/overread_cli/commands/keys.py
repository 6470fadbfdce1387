import json
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from overread_cli import arguments
from overread_cli.output import say
from overread_runtime.roles import ROLES

if TYPE_CHECKING:
    from sqlalchemy import Connection


def _record() -> "AbstractContextManager[Connection]":
    from overread_runtime.backends import open_backends

    return open_backends().record.write()


@click.group()
def keys() -> None:
    """Create, list and revoke API keys, directly on the record."""


@keys.command()
@click.option("--role", type=click.Choice(list(ROLES)), required=True)
@click.option("--name", default="", help="Who or what holds the key.")
def create(role: str, name: str) -> None:
    """Print a new key. It cannot be shown again."""
    from overread_runtime.record.keys import create_key

    with _record() as db:
        key = create_key(db, role, name)
    say(key)


@keys.command("list")
@arguments.as_json
def list_(as_json: bool) -> None:
    """Show the id, role and name of each valid key."""
    from overread_runtime.record.keys import list_keys
    from overread_runtime.record.schema import created

    with _record() as db:
        for key in list_keys(db):
            made = datetime.fromtimestamp(created(key.id), UTC).isoformat(timespec="seconds")
            fields = {"id": key.id, "created": made, "role": key.role, "name": key.name}
            say(json.dumps(fields) if as_json else "  ".join(fields.values()))


@keys.command()
@click.argument("key_id", metavar="ID")
def revoke(key_id: str) -> None:
    """Make a key useless at once."""
    from overread_runtime.record.keys import revoke_key

    with _record() as db:
        revoke_key(db, key_id)
