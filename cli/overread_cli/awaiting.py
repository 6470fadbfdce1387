"""See training through that an upgrade, an erasure or a restore has queued."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

from overread.errors import OverreadError
from overread_cli.connection import Connection
from overread_cli.output import Show, progress, warn
from overread_client import Client, GatewayError
from overread_client.schemas import Job


def await_training(job_ids: Sequence[str], connection: Connection | None = None) -> None:
    """Without a `connection`, the services of the home folder do it."""
    failures = []
    with nullcontext(connection) if connection else Connection(local=True) as gateway, progress() as show:
        for job_id in job_ids:
            try:
                warn(f"Trained {gateway.call(partial(_finished, job_id, show)).model}.")
            except GatewayError as error:
                name = gateway.call(partial(Client.job, job_id=job_id)).name
                failures.append(f"{name} could not be trained again: {error}")
    if failures:
        raise OverreadError("\n".join(failures))


def _finished(job_id: str, show: Show, client: Client) -> Job:
    def watch(job: Job) -> None:
        if job.progress:
            show(f"{job.name}: {job.progress.step}", job.progress.done, job.progress.total)

    return client.wait(client.job(job_id), watch)
