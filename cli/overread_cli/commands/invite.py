import json

import click

from overread_cli import arguments
from overread_cli.output import say
from overread_cli.stack import rendezvous


@click.command()
@click.argument("username", required=False)
@arguments.as_json
def invite(username: str | None, as_json: bool) -> None:
    """Print a one-time link at which a person chooses a new password, working directly on the record.

    With no USERNAME, the link makes the first admin.
    """
    from overread_runtime.backends import open_backends
    from overread_runtime.record import audit, people
    from overread_runtime.record.database import Conflict

    backends = open_backends()
    with backends.record.write() as db:
        person_id = people.find_person(db, username).id if username else None
        if path := people.invite(db, person_id) if person_id else people.invite_first_admin(db):
            audit.append(db, [audit.Entry("invite_again", "changed", [person_id or ""])])
    if path is None:
        raise Conflict("There is an admin already. Give the username of the person who needs a link.")
    running = rendezvous.published()
    url = backends.settings.public_url or (running.url if running else backends.settings.gateway_url)
    link = f"{url.rstrip('/')}{path}"
    say(json.dumps({"link": link}) if as_json else link)
