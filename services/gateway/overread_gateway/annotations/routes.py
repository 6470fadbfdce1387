from fastapi import APIRouter, Request
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from overread.cases import File
from overread.results import Settled
from overread_client import schemas as s
from overread_gateway import bodies
from overread_gateway.access import authorize, caller_of, need_cohorts_of_case
from overread_gateway.annotations import revisions
from overread_gateway.context import Gateway
from overread_gateway.paths import Id
from overread_runtime.roles import Action

router = APIRouter(tags=["annotations"])
VIEW, ADD = [authorize(Action.VIEW_CASES)], [authorize(Action.ADD_CASES)]
_BODY = bodies.documented(s.Revising, s.Annotations)


@router.get("/cases/{id}/annotations", dependencies=VIEW)
def list_revisions(id: Id, gateway: Gateway) -> s.Page[s.Revision]:
    """Every revision, oldest first. Revision 0 is what came with the case."""
    with gateway.record.read() as db:
        return s.Page(items=revisions.of_case(db, id), next_cursor=None)


@router.post("/cases/{id}/annotations", status_code=201, dependencies=[*VIEW, *ADD], openapi_extra=_BODY)
async def add_revision(id: Id, gateway: Gateway, request: Request) -> s.Revision:
    """Replace all of the case's annotations, and measure it again. Earlier revisions and readings stay as they are."""

    def check() -> None:
        with gateway.record.read() as db:
            need_cohorts_of_case(db, caller_of(request), id)

    await run_in_threadpool(check)
    revising, files = await _given(request)
    return await run_in_threadpool(revisions.add, gateway, id, files, revising.base)


@router.post("/cases/{id}/annotations/preview", dependencies=VIEW, openapi_extra=_BODY)
async def preview_annotations(id: Id, gateway: Gateway, request: Request) -> s.Page[Settled]:
    """How each outline or click would settle, step by step. Nothing is stored."""
    _, files = await _given(request)
    return s.Page(items=await run_in_threadpool(revisions.preview, gateway, id, files), next_cursor=None)


async def _given(request: Request) -> tuple[s.Revising, list[File]]:
    if bodies.is_form(request):
        async with bodies.form_body(request, s.Revising) as (revising, uploads):
            return revising, [await bodies.in_memory(upload) for upload in uploads]
    body = await bodies.json_body(request, s.Annotations)
    return body, [File(name, to_json(content)) for name, content in body.files.items()]
