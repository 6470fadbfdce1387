"""Dispatch to a command, and turn errors into a message and an exit status."""

from importlib import import_module
from keyword import iskeyword
from typing import Any

import click

# The summaries are here, since importing every command would make `--help` ten times as slow.
TASKS = {
    "Start": {
        "demo": "Try it all on real data, and open the console.",
        "up": "Run the services and the console, until Ctrl-C.",
    },
    "Make a model": {
        "train": "Import confirmed cases, then train and validate.",
        "report": "Write a model's report, or the tables behind it.",
        "test": "Test a model on new confirmed cases.",
        "models": "List models, or make a version live.",
        "measure": "Measure files, with no model and no services.",
        "weights": "Add an optional vision model.",
        "export": "Write a model as a file, for another site.",
        "import": "Add a model from another site.",
    },
    "Read cases": {
        "read": "Rank the candidates for each file or row.",
        "readings": "List stored readings, or export them as CSV.",
        "capture": "Keep frontal faces from a camera, video or folder.",
    },
    "Connect other systems": {
        "dicom": "Take series from a PACS, and route them to models.",
        "fhir": "Map a model to FHIR, and set up CDS Hooks.",
        "destinations": "Send readings to a webhook, a FHIR server or a PACS.",
    },
    "Guard patients' data": {
        "keys": "Create, list and revoke API keys.",
        "invite": "Print a one-time link for choosing a password.",
        "audit": "List, export and verify the audit trail.",
        "erase": "Erase a patient for good.",
        "erasures": "List erasures, or write their ledger.",
        "retention": "Show or set how long cases are kept.",
    },
    "Keep it running": {
        "status": "Show the services, and say what is wrong.",
        "jobs": "List failed jobs, and retry them.",
        "backup": "Write all data to one file.",
        "restore": "Restore or check a backup.",
        "upgrade": "Bring the record and the models up to this release.",
    },
}
COMMANDS = [name for commands in TASKS.values() for name in commands]
SOME_INPUT_FAILED, WRONG_CALL = 1, 2

_WRONG_CALLS = ("wrong-call", "not-found", "conflict", "holds-cases", "unauthorized", "forbidden")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        name = f"{cmd_name}_" if iskeyword(cmd_name) else cmd_name
        command: click.Command = getattr(import_module(f"overread_cli.commands.{name}"), name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] == "help":
            args = [*args[1:], "--help"]
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            for meant in get_close_matches(args[0], COMMANDS, n=1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {meant!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for task, commands in TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in commands.items()])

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


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="`overread COMMAND --help` lists a command's options.",
)
@click.version_option(package_name="overread")
def main() -> None:
    """Train small, explainable models on confirmed cases, and get ranked candidates for new ones.

    For research use only. Not for use in diagnostic procedures.
    """
    import gc

    gc.freeze()  # the command is imported by now, and searching its modules for garbage costs a tenth of a reading
