"""Ask for a model to be tested on a cohort."""

from overread.errors import WrongCall
from overread_client.schemas import Evaluating
from overread_gateway.cohorts.queries import find_cohort
from overread_gateway.context import Context
from overread_gateway.models.queries import find_version
from overread_gateway.models.snapshots import start_on_snapshot
from overread_runtime.record.schema import new_id


def start_evaluation(gateway: Context, name: str, asked: Evaluating) -> str:
    """The id of the job."""
    version, model = gateway.find_model(name)
    with gateway.record.read() as db:
        others = [find_version(db, each) for each in asked.against]
    request = {"against": {other.label: other.id for other in others}, "answers": asked.answers, "cohort": asked.cohort}
    with gateway.record.write() as db:
        cohort = find_cohort(db, asked.cohort, lock=True)
        if cohort.modality != model.summary.modality:
            raise WrongCall(f"{version.label} is a {model.summary.modality} model, and the cohort is not.")
        job_id, tickets = start_on_snapshot(
            db, "evaluate", new_id(), cohort, asked.cases, model.options, model_id=version.id, options=request
        )
    gateway.queues.send(tickets)
    return job_id
