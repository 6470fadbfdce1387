import sys
from collections.abc import Sequence

import click

from overread.plan import checked
from overread.results import NOTICE
from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.importing import Imported, Inputs, finish, import_inputs, reported
from overread_cli.main import SOME_INPUT_FAILED
from overread_cli.output import describe_evaluation, progress, tell
from overread_client.schemas import Evaluating


@click.command()
@click.argument("name")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@arguments.labelling
@click.option("--against", multiple=True, metavar="MODEL", help="Another model to compare on the same cases.")
@click.option("--answers", multiple=True, metavar="COL", help="A column with a clinician's label for each case.")
@click.option("--cohort", metavar="NAME", help="The cohort that keeps the cases.  [default: NAME-test]")
@arguments.as_json
def test(
    name: str,
    paths: Sequence[str],
    label: str | None,
    labels: str | None,
    id_column: str | None,
    together: bool,
    cohort: str | None,
    as_json: bool,
    **others: Sequence[str],
) -> None:
    """Test the model NAME on new labelled cases, or with no PATH on a stored cohort."""
    arguments.require_some(paths)
    imported = Imported()
    with reported(imported, as_json), Connection(expected=["train-slow"]) as gateway, progress() as show:
        model = gateway.call(lambda client: client.model(name))
        asked = checked(Evaluating, cohort=cohort or f"{model.name[:59]}-test", **others)
        if paths:
            label, id_column = label or model.label_column, id_column or model.id_column
            inputs = Inputs(model.modality, paths, label, id_column, labels, together)
            import_inputs(gateway, asked.cohort, model.options, inputs, imported, show)
            asked.cases = imported.cases
        job = gateway.call(lambda client: client.start_evaluation(f"{model.name}@{model.version}", asked))
        evaluation = finish(gateway, job, asked.cohort, imported, show).evaluation
    assert evaluation is not None
    tell(evaluation, as_json, lambda evaluation: f"{describe_evaluation(evaluation, model)}\n{NOTICE}")
    sys.exit(SOME_INPUT_FAILED if imported.rejected else 0)
