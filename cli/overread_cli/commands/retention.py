from contextlib import suppress

import click

from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.output import say, warn

_FOR_EVER = "forever"


def _days(context: click.Context, parameter: click.Parameter, text: str | None) -> dict[str, float | None]:
    if text in (None, _FOR_EVER):
        return {f"{parameter.name}_days": None} if text else {}
    with suppress(ValueError):
        if (days := float(str(text).removesuffix("d"))) > 0:  # 90d, as other options have it
            return {f"{parameter.name}_days": days}
    raise click.BadParameter(f"Give a number of days above 0, or `{_FOR_EVER}`.")


@click.command()
@click.option("--readings", metavar="DAYS", callback=_days, help="For cases in no cohort, from their last reading.")
@click.option("--cohorts", metavar="DAYS", callback=_days, help="For cohorts' cases, from their arrival.")
@arguments.dry_run
@arguments.yes
@arguments.as_json
def retention(
    readings: dict[str, float | None], cohorts: dict[str, float | None], dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Show or set how long cases are kept: a number of days, or `forever`."""
    with Connection() as gateway:
        periods = gateway.call(lambda client: client.custody.retention())
        if readings or cohorts:
            periods = arguments.checked(type(periods), periods.model_dump() | readings | cohorts)
            expired = gateway.call(lambda client: client.custody.expiring(periods))
            warn(f"Cases that these periods erase at once: {expired:,}.")
            if dry_run:
                warn("Nothing was changed.")
            else:
                arguments.confirm(yes or not expired, "Set them? An erasure cannot be undone.")
                gateway.call(lambda client: client.custody.set_retention(periods))
    if as_json:
        click.echo(periods.model_dump_json())
        return
    for kind, days in (("readings", periods.readings_days), ("cohorts", periods.cohorts_days)):
        say(f"{kind}: {f'{days:g} days' if days else _FOR_EVER}")
