import sys
import uuid
from collections.abc import Sequence
from typing import Any

import click
from pydantic import ValidationError

from overread.errors import CannotTrain, WrongCall
from overread.plan import KINDS
from overread.results import NOTICE, LeftOut, Reading
from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.importing import Imported, Inputs, import_inputs
from overread_cli.main import SOME_INPUT_FAILED
from overread_cli.output import Show, describe_model, describe_reading, progress, say, warn
from overread_client.schemas import Job, Model, Training


@click.command()
@click.argument("modality")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--name", required=True, help="Names the model and its cohort.")
@click.option("--label", metavar="COL", help="The column of labels.  [default: label]")
@click.option("--id", "id_column", metavar="COL", help="The column that names each case's patient.")
@click.option("--group", metavar="COL", help="Cases that agree in this column stay in one fold.")
@click.option("--columns", metavar="A,B", callback=arguments.comma_list, help="Learn only from these columns.")
@click.option("--labels", metavar="FILE", help="A table with each file's `path` and `label`.")
@click.option("--classifier", type=click.Choice(KINDS, case_sensitive=False), default="auto", show_default=True)
@click.option("--positive", metavar="LABEL", help="The class that counts as a positive finding.")
@click.option("--ordered", metavar="A,B,C", callback=arguments.comma_list, help="The classes, lowest grade first.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, help="Deals the folds.")
@arguments.options
@click.option("--live", is_flag=True, help="Make this version live. A name's first version always is.")
@arguments.as_json
def train(
    modality: str, paths: Sequence[str], label: str | None, labels: str | None, as_json: bool, **plan: Any
) -> None:
    """Import cases, then train and validate a model.

    Give tables, or one folder for each class. With no PATH, train on the stored cohort.
    """
    arguments.require_some(paths)
    if labels and not paths:
        raise WrongCall("--labels needs the folder that its paths start from.")
    try:
        training = Training(**{name: value for name, value in plan.items() if value is not None})
    except ValidationError as error:
        raise WrongCall("--name takes up to 64 letters, digits, spaces and . _ -") from error
    inputs, imported = Inputs(modality, paths, label, training.id_column, labels), Imported()
    try:
        with Connection(expected=["train-slow"]) as gateway, progress() as show:
            model = train_on(gateway, training, inputs, imported, show)
    finally:
        for rejected in imported.rejected:
            warn(describe_reading(rejected))
            if as_json:
                click.echo(rejected.model_dump_json(include={"source", "status", "problem"}))
        if imported.unlabelled:
            warn(f"Left out {imported.unlabelled} with no label.")
    click.echo(model.model_dump_json()) if as_json else say(f"{describe_model(model)}\n{NOTICE}")
    sys.exit(SOME_INPUT_FAILED if imported.rejected else 0)


def train_on(gateway: Connection, training: Training, inputs: Inputs, imported: Imported, show: Show) -> Model:
    """`imported` is filled in even if training then fails, since its rejections may be the reason."""
    if inputs.paths:
        import_inputs(gateway, training, inputs, imported, show)
        if not imported.cases:
            raise CannotTrain("There is no labelled case to train on.")
        training.cases, training.id_column = imported.cases, imported.id_column
        training.left_out = LeftOut(unlabelled=imported.unlabelled, rejected=len(imported.rejected))
    elif (stored := gateway.call(lambda client: client.cohort(training.name)).modality) != inputs.modality:
        raise WrongCall(f"The cohort {training.name!r} holds {stored} cases, not {inputs.modality}.")

    def watch(job: Job) -> None:
        if job.progress:
            show(job.progress.step, job.progress.done, job.progress.total)

    once = uuid.uuid4().hex
    job = gateway.call(lambda client: client.start_training(training, once))
    try:
        return gateway.call(lambda client: client.wait_for_model(job, watch))
    finally:
        if sys.exc_info()[0] is not KeyboardInterrupt:
            imported.rejected += _unmeasured(gateway, training.name, set(imported.cases))


def _unmeasured(gateway: Connection, cohort: str, given: set[str]) -> list[Reading]:
    """The given cases that could not be measured. A stored cohort's old rejections are no news."""
    cases = gateway.call(lambda client: [*client.cases(cohort, "rejected"), *client.cases(cohort, "failed")])
    return [
        Reading(source=case.source, status=case.status, problem=case.problem)
        for case in cases
        if case.id in given or (case.status == "failed" and not given)
    ]
