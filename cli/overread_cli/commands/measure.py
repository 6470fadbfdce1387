import sys
from collections.abc import Sequence
from pathlib import Path

import click

from overread.modality import find_modality
from overread.results import NOTICE
from overread_cli import arguments
from overread_cli.main import SOME_INPUT_FAILED
from overread_cli.measuring import Measurement, measure_paths, write_sheet, write_table
from overread_cli.output import progress, say, warn


@click.command()
@click.argument("modality")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), metavar="DIR")
@arguments.options
@arguments.together
@arguments.as_json
def measure(
    modality: str, paths: Sequence[str], out: Path, options: dict[str, str], together: bool, as_json: bool
) -> None:
    """Write measurements and pictures to DIR, with no model and no services."""
    kind = find_modality(modality)
    settings = kind.parse_options(options)
    arguments.require_some(paths)
    out.mkdir(parents=True, exist_ok=True)
    results: list[Measurement] = []
    with progress(quiet=as_json and sys.stdout.isatty()) as show:
        for result in measure_paths(kind, settings, paths, out, show, together):
            results.append(result)
            if as_json:
                click.echo(result.model_dump_json())
    table, sheet = write_table(results, out), write_sheet(results, out)
    problems = [result.problem for result in results if result.problem]
    if not as_json:
        for problem in problems:
            warn(problem.detail)
        say(f"Measured {len(results) - len(problems)} of {len(results)}: {table}\nContact sheet: {sheet}\n{NOTICE}")
    sys.exit(SOME_INPUT_FAILED if problems else 0)
