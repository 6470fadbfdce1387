import sys
from collections.abc import Iterator, Mapping, Sequence

import click

from overread.errors import Rejected
from overread.finding import Found
from overread.gathering import described, find_cases
from overread.plan import Judging, checked
from overread.results import NOTICE, Reading
from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.main import SOME_INPUT_FAILED
from overread_cli.output import Show, describe_reading, progress, say, warn
from overread_client import Client


@click.command()
@click.argument("name")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--threshold", type=float, help="The similarity below which a case is unknown.")
@click.option("--sensitivity", type=float, help="Flag so as to catch this share of the positive class.")
@click.option("--prevalence", type=float, help="The positive class's share among the patients read.")
@arguments.attributes
@arguments.together
@arguments.as_json
def read(
    name: str, paths: Sequence[str], attributes: dict[str, str], together: bool, as_json: bool, **asked: float | None
) -> None:
    """Read each file, or each row of a table, with the model NAME or NAME@2."""
    arguments.require_some(paths)
    judging, complete = checked(Judging, **asked), True
    warnings: dict[str, None] = {}
    # On a terminal, the readings themselves show the progress.
    with Connection() as gateway, progress(quiet=sys.stdout.isatty()) as show:
        for reading in read_paths(gateway, name, paths, judging, show, attributes, together):
            complete &= reading.status == "done"
            warnings |= dict.fromkeys(reading.warnings)
            click.echo(reading.model_dump_json()) if as_json else say(describe_reading(reading))
    for warning in warnings:
        warn(f"Warning: {warning}")
    if not as_json:
        say(NOTICE)
    sys.exit(0 if complete else SOME_INPUT_FAILED)


def read_paths(
    gateway: Connection,
    name: str,
    paths: Sequence[str],
    judging: Judging,
    show: Show,
    attributes: Mapping[str, str] = {},
    together: bool = False,
) -> Iterator[Reading]:
    model = gateway.call(lambda client: client.model(name))
    version = f"{model.name}@{model.version}"  # the same for all, even if another goes live meanwhile
    [modality] = [m for m in gateway.call(lambda client: list(client.modalities())) if m.name == model.modality]

    def ask(client: Client, found: Found | Rejected) -> Sequence[Reading]:
        try:
            if isinstance(found, Rejected):
                raise found
            if modality.takes_rows:
                return client.read_batch(version, found.file, **dict(judging))
            known = described(found, modality, attributes).attributes
            return [client.read(version, *found.files, source=found.source, attributes=known, **dict(judging))]
        except Rejected as rejected:
            return [_Unsent(**dict(rejected.reading), model=version)]

    files = list(find_cases(paths, modality, together))
    for number, readings in enumerate(gateway.each(ask, files), 1):
        show("reading", number, len(files))
        yield from readings


class _Unsent(Reading):
    """An input that never reached the gateway, and so has no id."""

    id: None = None
    model: str
