import click

from overread.errors import WrongCall
from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.output import describe_model, tell_all


@click.command()
@click.argument("name", required=False)
@click.option("--live", is_flag=True, help="Make the version that NAME@2 names the live one.")
@arguments.as_json
def models(name: str | None, live: bool, as_json: bool) -> None:
    """Show each live model, all versions of NAME, or NAME@2."""
    plain, _, version = (name or "").partition("@")
    if live and not version.isdecimal():
        raise WrongCall("--live needs a version, such as breast@2.")
    with Connection() as gateway:
        if live:
            gateway.call(lambda client: client.make_live(plain, int(version)))
        if version:
            shown = [gateway.call(lambda client: client.model(name or ""))]
        else:
            shown = gateway.call(lambda client: list(client.versions(name) if name else client.models()))
    tell_all(shown, as_json, describe_model, "There is no model yet. `overread train` makes one.")
