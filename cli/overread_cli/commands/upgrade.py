from typing import TYPE_CHECKING

import click

from overread_cli import arguments
from overread_cli.output import say, warn

if TYPE_CHECKING:
    from overread_cli.upgrading import Upgrade


@click.command()
@arguments.dry_run
@arguments.yes
@click.option(
    "--wait/--no-wait", default=None, help="Wait for the training.  [default: only where the record is embedded]"
)
@arguments.as_json
def upgrade(dry_run: bool, yes: bool, wait: bool | None, as_json: bool) -> None:
    """List what this release must migrate and train again, and then do it."""
    from overread_cli.upgrading import find_upgrade, start_upgrade
    from overread_runtime.backends import open_backends

    backends = open_backends(as_it_is=True)
    found = find_upgrade(backends)
    (warn if as_json else say)(_describe(found))
    if not dry_run and (found.migrations or any(each.retrain for each in found.models)):
        arguments.confirm(yes, "Upgrade? An earlier release cannot open the record afterwards.")
        start_upgrade(backends, found)
        warn(f"The record is at revision {found.target}.")
    backends.record.close()
    if as_json:
        click.echo(found.model_dump_json())
    if jobs := [each.job for each in found.models if each.job]:
        if backends.record.sqlite if wait is None else wait:
            from overread_cli.awaiting import await_training

            await_training(jobs)
        else:
            warn("The training is queued. Each new version goes live once the workers have made it.")


def _describe(found: "Upgrade") -> str:
    if not found.revision:
        return "The record is new. Its tables will be created."
    lines = [f"Migrate the record from revision {found.revision} to {found.target}:"] if found.migrations else []
    lines += [f"  {revision}: {what}" for revision, what in found.migrations.items()]
    for each in found.models:
        remedy = "Train or import it again." if each.live else "It is not live, and stays as it is."
        lines.append(
            f"Train {each.model} again: {each.cause}."
            if each.retrain
            else f"{each.model} cannot read: {each.cause}. {remedy}"
        )
    if not found.models:
        lines.append("No model needs training again.")
    return "\n".join(lines if found.migrations else [f"The record is up to date, at revision {found.target}.", *lines])
