"""Dispatch to a command, and turn errors into a message and an exit status."""

import ast
from importlib import import_module
from keyword import iskeyword
from pathlib import Path
from typing import Any

import click

COMMANDS = (
    "demo",
    "up",
    "status",
    "train",
    "read",
    "readings",
    "report",
    "test",
    "measure",
    "capture",
    "models",
    "export",
    "import",
    "jobs",
    "keys",
    "destinations",
    "fhir",
    "dicom",
    "invite",
    "audit",
    "weights",
    "erase",
    "erasures",
    "retention",
    "backup",
    "restore",
    "upgrade",
)
SOME_INPUT_FAILED, WRONG_CALL = 1, 2

_WRONG_CALLS = ("wrong-call", "not-found", "conflict", "holds-cases", "unauthorized", "forbidden")


def _in_python(command: str) -> str:
    return f"{command}_" if iskeyword(command) else command


def _summary(command: str) -> str:
    """From its source, since importing every command would take ten times as long."""
    module = ast.parse(Path(__file__).with_name("commands").joinpath(f"{command}.py").read_bytes())
    [function] = (each for each in module.body if isinstance(each, ast.FunctionDef) and each.name == command)
    return (ast.get_docstring(function) or "").partition("\n")[0]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        name = _in_python(cmd_name)
        command: click.Command = getattr(import_module(f"overread_cli.commands.{name}"), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, _summary(_in_python(name))) for name in COMMANDS])

    def invoke(self, ctx: click.Context) -> Any:
        from overread.errors import OverreadError
        from overread_cli.output import warn

        try:
            return super().invoke(ctx)
        except OverreadError as error:
            warn(f"Error: {error}")
            ctx.exit(WRONG_CALL if error.code in _WRONG_CALLS else SOME_INPUT_FAILED)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            warn(f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}")
            ctx.exit(SOME_INPUT_FAILED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="overread")
def main() -> None:
    """Train small, explainable models on confirmed cases, and get ranked candidates for new ones.

    For research use only. Not for use in diagnostic procedures.
    """
    import gc

    gc.freeze()  # the command is imported by now, and searching its modules for garbage costs a tenth of a reading
