"""Arguments that several commands take."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from overread.errors import WrongCall

Command = Callable[..., Any]


def _settings(context: click.Context, parameter: click.Parameter, pairs: Sequence[str]) -> dict[str, str]:
    if odd := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"{odd[0]!r} is not of the form name=value.")
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in pairs)}


def comma_list(context: click.Context, parameter: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [item.strip() for item in text.split(",") if item.strip()]


def require_some(paths: Sequence[str]) -> None:
    """One missing path among others is a rejected input, but nothing to work on is a wrong call."""
    if paths and not any(Path(path).exists() for path in paths):
        raise WrongCall(f"{paths[0]}: there is no such file or folder.")


def labelling(command: Command) -> Command:
    """The options that say where labels and ids are."""
    command = click.option("--together", is_flag=True, help="Each patient's files are one case.")(command)
    command = click.option("--labels", metavar="FILE", help="A table with each file's `path` and `label`.")(command)
    command = click.option("--id", "id_column", metavar="COL", help="The column that names each case's patient.")(
        command
    )
    command = click.option("--label", metavar="COL", help="The column of labels.  [default: label]")(command)
    return command  # noqa: RET504


as_json = click.option("--json", "as_json", is_flag=True, help="Print only JSON, one object a line.")
options = click.option(
    "--set", "options", multiple=True, metavar="OPTION=VALUE", callback=_settings, help="A modality's option."
)
attributes = click.option(
    "--attribute", "attributes", multiple=True, metavar="NAME=VALUE", callback=_settings, help="Such as age=61."
)
together = click.option("--together", is_flag=True, help="The files named are one case, and so are each folder's.")
PORT = click.IntRange(0, 65535)
