from typing import TYPE_CHECKING

import click

from overread.errors import OverreadError, WrongCall
from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.output import say, tell, warn

if TYPE_CHECKING:
    from overread_client.custody import Erasure

_PATIENCE_S, _LOOK_S = 600, 10


@click.command()
@click.argument("patient", required=False)
@click.option("--case", "cases", multiple=True, metavar="ID", help="A case to erase, by its id.")
@click.option("--model", "models", multiple=True, metavar="NAME@2", help="A version to withdraw.")
@click.option("--retrain/--no-retrain", default=True, show_default=True, help="Train withdrawn live models again.")
@arguments.dry_run
@arguments.yes
@arguments.as_json
def erase(
    patient: str | None,
    cases: tuple[str, ...],
    models: tuple[str, ...],
    retrain: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Erase the PATIENT with this id for good, and withdraw the models that hold their cases."""
    from overread_cli.awaiting import await_training
    from overread_cli.losses import describe_erasure, describe_preview

    if not (patient or cases or models):
        raise WrongCall("Name a patient's id, or give --case or --model.")
    with Connection() as gateway:
        preview = gateway.call(lambda client: client.custody.preview(patient, cases, models, retrain))
        (warn if as_json or not dry_run else say)(describe_preview(preview))
        if dry_run:
            return click.echo(preview.model_dump_json()) if as_json else None
        if not (preview.counts or preview.models):
            raise WrongCall("Nothing was erased.")
        arguments.confirm(yes, "Erase? This cannot be undone.")
        erasure = _seen_through(gateway, gateway.call(lambda c: c.custody.erase(patient, cases, models, retrain)))
        tell(erasure, as_json, describe_erasure)
        if erasure.status != "done":
            raise OverreadError("It is not done yet. The services go on with it, and `overread erasures` shows it.")
        return await_training([each.job for each in erasure.models if each.job], gateway)


def _seen_through(gateway: Connection, started: "Erasure") -> "Erasure":
    for _ in range(_PATIENCE_S // _LOOK_S):
        if (erasure := gateway.call(lambda client: client.custody.wait(started, _LOOK_S))).status == "done":
            break
        warn(f"Waiting for {erasure.waiting_for}.")
    return erasure
