"""Arguments that several commands take."""

from collections.abc import Sequence
from pathlib import Path

import click

from overread.errors import WrongCall


def _settings(context: click.Context, parameter: click.Parameter, pairs: Sequence[str]) -> dict[str, str]:
    if odd := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"{odd[0]!r} is not of the form option=value.")
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in pairs)}


def comma_list(context: click.Context, parameter: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [item.strip() for item in text.split(",") if item.strip()]


def require_some(paths: Sequence[str]) -> None:
    """One missing path among others is a rejected input, but nothing to work on is a wrong call."""
    if paths and not any(Path(path).exists() for path in paths):
        raise WrongCall(f"{paths[0]}: there is no such file or folder.")


as_json = click.option("--json", "as_json", is_flag=True, help="Print only JSON, one object a line.")
options = click.option(
    "--set", "options", multiple=True, metavar="OPTION=VALUE", callback=_settings, help="A modality's option."
)
PORT = click.IntRange(0, 65535)
