import json
from collections.abc import Sequence
from functools import partial
from typing import get_args

import click

from overread.errors import WrongCall
from overread.results import Status
from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.output import say, tell_all, when
from overread_client import Client
from overread_client.schemas import Job


@click.group()
def jobs() -> None:
    """List the workers' jobs, and retry those that failed."""


@jobs.command("list")
@click.option("--status", type=click.Choice(get_args(Status)), default="failed", show_default=True)
@arguments.as_json
def list_(status: Status, as_json: bool) -> None:
    """Show each job with what it works on, and why it failed."""
    with Connection() as gateway:
        found = gateway.call(lambda client: list(client.jobs(status)))
    tell_all(found, as_json, _describe, f"No job has the status {status}.")


def _describe(job: Job) -> str:
    subject = f"reading {job.reading}" if job.reading else f"case {job.case}" if job.case else f"model {job.name}"
    line = f"{job.id}  {when(job.created)}  {job.task}  {subject}"
    return f"{line}\n  {job.problem.detail}" if job.problem else line


@jobs.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--all", "every", is_flag=True, help="Every failed job that was not cancelled.")
@arguments.as_json
def retry(ids: Sequence[str], every: bool, as_json: bool) -> None:
    """Give failed jobs all their tries again."""
    if every == bool(ids):
        raise WrongCall("Give the ids that `overread jobs list` shows, or --all.")
    with Connection() as gateway:
        for job_id in ids:
            gateway.call(partial(Client.retry, job_id=job_id))
        queued = list(ids) or gateway.call(Client.retry_failed)
    say(json.dumps({"jobs": queued}) if as_json else f"Queued {len(queued)} again.")
