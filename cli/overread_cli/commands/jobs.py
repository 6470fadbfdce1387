from collections.abc import Sequence
from functools import partial
from typing import get_args

import click

from overread.errors import WrongCall
from overread.results import Status
from overread_cli import arguments
from overread_cli.connection import Connection
from overread_cli.output import say
from overread_client import Client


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
    for job in found:
        subject = f"reading {job.reading}" if job.reading else f"case {job.case}" if job.case else f"model {job.name}"
        line = f"{job.id}  {job.created:%Y-%m-%d %H:%M} UTC  {job.task}  {subject}"
        say(job.model_dump_json() if as_json else f"{line}\n  {job.problem.detail}" if job.problem else line)
    if not (found or as_json):
        say(f"No job is {status}.")


@jobs.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--all", "every", is_flag=True, help="Every failed job that was not cancelled.")
def retry(ids: Sequence[str], every: bool) -> None:
    """Give failed jobs all their tries again."""
    if every == bool(ids):
        raise WrongCall("Give the ids that `overread jobs list` shows, or --all.")
    with Connection() as gateway:
        for job_id in ids:
            gateway.call(partial(Client.retry, job_id=job_id))
        say(f"Queued {len(ids or gateway.call(Client.retry_failed))} again.")
