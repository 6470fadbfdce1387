"""A model's report and export. A train worker makes each once, when it is first asked for."""

import asyncio
import time
from importlib.metadata import version

from fastapi import Response
from fastapi.responses import StreamingResponse
from sqlalchemy import select
from starlette.concurrency import run_in_threadpool

from overread_gateway import problems
from overread_gateway.context import Context
from overread_gateway.jobs import get_job
from overread_gateway.models.queries import find_version
from overread_runtime.artifacts import stream
from overread_runtime.record.database import AnyRow, Conflict
from overread_runtime.record.jobs import ACTIVE, add_job
from overread_runtime.record.schema import artifacts, jobs, models
from overread_runtime.shelf import Withdrawn

MEDIA_TYPES = {"report": "text/html", "export": "application/zip"}

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_RELEASE = version("overread")  # a later release draws them anew


async def document(gateway: Context, name: str, kind: str, wait_s: float) -> Response:
    deadline = time.monotonic() + wait_s
    found = await run_in_threadpool(_made_or_started, gateway, name, kind)
    while isinstance(found, str):
        job = await run_in_threadpool(get_job, found, gateway)
        if job.problem:
            return problems.respond(job.problem)
        if job.status == "done":
            found = await run_in_threadpool(_made_or_started, gateway, job.model or name, kind)
        elif time.monotonic() >= deadline:
            return Response(job.model_dump_json(), 202, {"Retry-After": "1"}, "application/json")
        else:
            await asyncio.sleep(0.05)
    content = await run_in_threadpool(stream, gateway.store, found)
    return StreamingResponse(content, headers=_HEADERS, media_type=MEDIA_TYPES[kind])


def _made_or_started(gateway: Context, name: str, kind: str) -> AnyRow | str:
    """The artifact, or the id of the job that is making it."""
    with gateway.record.write() as db:
        model = find_version(db, name)
        state = db.execute(select(models).where(models.c.id == model.id)).one()
        if state.withdrawn:
            raise Withdrawn.of(state.name, state.version)
        if state.imported:
            raise Conflict(f"{model.label} was imported without its study. The site that trained it has its {kind}.")
        its_own = (artifacts.c.model_id == model.id, artifacts.c.kind == kind, artifacts.c.cache_key == _RELEASE)
        running = select(jobs.c.id).where(jobs.c.status.in_(ACTIVE), jobs.c.model_id == model.id, jobs.c.task == kind)
        if found := db.scalar(running) or db.execute(select(artifacts).where(*its_own)).first():
            return found
        ticket = add_job(db, kind, "quick", model_id=model.id, options={"name": model.label, "release": _RELEASE})
    gateway.queues.send([ticket])
    return ticket.id
