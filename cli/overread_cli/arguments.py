"""Arguments that several commands take."""

import re
import sys
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

import click
from pydantic import BaseModel, ValidationError

from overread.errors import WrongCall

Command = Callable[..., Any]
T = TypeVar("T", bound=BaseModel)


def pairs(context: click.Context, parameter: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    if odd := [pair for pair in given if "=" not in pair]:
        raise click.BadParameter(f"{odd[0]!r} is not of the form name=value.")
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in given)}


def comma_list(context: click.Context, parameter: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [item.strip() for item in text.split(",") if item.strip()]


def moment(direction: int) -> Callable[[click.Context, click.Parameter, str | None], datetime | None]:
    """A time, or a span from now: ahead for +1, and back for -1."""
    units = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}

    def parse(context: click.Context, parameter: click.Parameter, text: str | None) -> datetime | None:
        try:
            if span := re.fullmatch(r"([0-9.]+) ?([smhdw])", (text or "").strip()):
                return datetime.now(UTC) + direction * timedelta(**{units[span[2]]: float(span[1])})
            return None if text is None else datetime.fromisoformat(text.strip()).astimezone(UTC)
        except (ValueError, OverflowError):
            raise click.BadParameter(
                "Give a span such as 90d, 12h, 30m or 45s, or a time such as 2030-06-30."
            ) from None

    return parse


def require_some(paths: Sequence[str]) -> None:
    """One missing path among others is a rejected input, but nothing to work on is a wrong call."""
    if paths and not any(Path(path).exists() for path in paths):
        raise WrongCall(f"{paths[0]}: there is no such file or folder.")


def checked(kind: type[T], values: object) -> T:
    """The values as one of the API's objects, or a wrong call that names what does not fit."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}".lstrip(": ") for each in error.errors()[:5])
        raise WrongCall("; ".join(faults)) from None


def labelling(command: Command) -> Command:
    """The options that say where labels and ids are."""
    command = click.option("--together", is_flag=True, help="Each patient's files are one case.")(command)
    command = click.option("--labels", metavar="FILE", help="A table with each file's `path` and `label`.")(command)
    command = click.option("--id", "id_column", metavar="COL", help="The column that names each case's patient.")(
        command
    )
    command = click.option("--label", metavar="COL", help="The column of labels.  [default: label]")(command)
    return command  # noqa: RET504


def confirm(yes: bool, question: str) -> None:
    if not (yes or sys.stdin.isatty()):
        raise WrongCall("Nothing was changed. Give --yes to go on.")
    if not yes:
        click.confirm(question, abort=True, err=True)


yes = click.option("--yes", is_flag=True, help="Do not ask.")
dry_run = click.option("--dry-run", is_flag=True, help="Only say what would be done.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print only JSON, one object a line.")
options = click.option(
    "--set", "options", multiple=True, metavar="OPTION=VALUE", callback=pairs, help="A modality's option."
)
attributes = click.option(
    "--attribute", "attributes", multiple=True, metavar="NAME=VALUE", callback=pairs, help="Such as age=61."
)
together = click.option("--together", is_flag=True, help="The files named are one case, and so are each folder's.")
PORT = click.IntRange(0, 65535)
