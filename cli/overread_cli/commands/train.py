import sys
import uuid
from collections.abc import Sequence
from typing import Any

import click
from pydantic import ValidationError

from overread.errors import WrongCall
from overread.plan import KINDS, SCHEMES
from overread.results import NOTICE, LeftOut
from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.importing import Imported, Inputs, finish, import_inputs, reported
from overread_cli.main import SOME_INPUT_FAILED
from overread_cli.output import Show, describe_model, progress, tell
from overread_client.schemas import Model, Training


@click.command()
@click.argument("modality")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--name", required=True, help="Names the model and its cohort.")
@arguments.labelling
@click.option("--group", metavar="COL", help="Cases that agree in this column stay in one fold.")
@click.option("--columns", metavar="A,B", callback=arguments.comma_list, help="Learn only from these columns.")
@click.option("--classifier", type=click.Choice(KINDS, case_sensitive=False), default="auto", show_default=True)
@click.option("--positive", metavar="LABEL", help="The class that counts as a positive finding.")
@click.option("--ordered", metavar="A,B,C", callback=arguments.comma_list, help="The classes, lowest grade first.")
@click.option("--validation", type=click.Choice(SCHEMES), help="[default: what suits the cohort's size]")
@click.option("--folds", type=click.IntRange(2, 100), help="For nested and k-fold.  [default: 5]")
@click.option("--repeats", type=click.IntRange(1, 100), help="Validate again with other folds, and average.")
@click.option("--by-site", metavar="COL", help="Hold out each value of this column in turn.")
@click.option("--by-period", metavar="COL", help="Test each period of this column on the earlier ones.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, help="Deals the folds.")
@arguments.options
@click.option("--live", is_flag=True, help="Make this version live. A name's first version always is.")
@arguments.as_json
def train(
    modality: str,
    paths: Sequence[str],
    label: str | None,
    labels: str | None,
    together: bool,
    as_json: bool,
    **plan: Any,
) -> None:
    """Import cases, then train and validate a model.

    Give tables, or one folder for each class. With no PATH, train on the stored cohort.
    """
    arguments.require_some(paths)
    if labels and not paths:
        raise WrongCall("--labels needs the folder that its paths start from.")
    try:
        training = Training(
            **{name: value for name, value in {**plan, "label_column": label}.items() if value is not None}
        )
    except ValidationError as error:
        raise WrongCall("--name takes up to 64 letters, digits, spaces and . _ -") from error
    inputs, imported = Inputs(modality, paths, label, training.id_column, labels, together), Imported()
    with reported(imported, as_json), Connection(expected=["train-slow"]) as gateway, progress() as show:
        model = train_on(gateway, training, inputs, imported, show)
    tell(model, as_json, lambda model: f"{describe_model(model)}\n{NOTICE}")
    sys.exit(SOME_INPUT_FAILED if imported.rejected else 0)


def train_on(gateway: Connection, training: Training, inputs: Inputs, imported: Imported, show: Show) -> Model:
    if inputs.paths:
        import_inputs(gateway, training.name, training.options, inputs, imported, show)
        training.cases, training.id_column = imported.cases, imported.id_column
        training.left_out = LeftOut(unlabelled=imported.unlabelled, rejected=len(imported.rejected))
    elif (stored := gateway.call(lambda client: client.cohort(training.name)).modality) != inputs.modality:
        raise WrongCall(f"The cohort {training.name!r} holds {stored} cases, not {inputs.modality}.")
    once = uuid.uuid4().hex
    job = gateway.call(lambda client: client.start_training(training, once))
    version = finish(gateway, job, training.name, imported, show).model or ""
    return gateway.call(lambda client: client.model(version))
