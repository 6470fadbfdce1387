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
        faults = [(_as_typed(each["loc"]), each["msg"].removeprefix("Value error, ")) for each in error.errors()[:5]]
        raise WrongCall("; ".join(f"{place}: {fault}" if place else fault for place, fault in faults)) from None


def _as_typed(place: Sequence[int | str]) -> str:
    """A field by the name of the option or argument that gave it."""
    for each in click.get_current_context().command.params:
        if place and each.name == place[0]:
            name = each.opts[0] if isinstance(each, click.Option) else each.human_readable_name
            return " ".join([name, *(part for part in place[1:] if isinstance(part, str))])
    return ".".join(map(str, place))


def names(context: click.Context, parameter: click.Parameter, given: Sequence[str]) -> list[str] | None:
    """Of an option that may be repeated, or list several with commas."""
    return [name.strip() for each in given for name in each.split(",")] or None


def period(command: Command) -> Command:
    for name, means in (
        ("--until", "Only before this."),
        ("--since", "Only from a date, a time, or a span such as 7d."),
    ):
        command = click.option(name, metavar="WHEN", callback=moment(-1), help=means)(command)
    return command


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
limit = click.option(
    "--limit", type=click.IntRange(1), default=100, show_default=True, metavar="N", help="At most so many."
)
OUT_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
PORT = click.IntRange(0, 65535)
