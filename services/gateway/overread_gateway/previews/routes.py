from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool

from overread_client import schemas as s
from overread_client.previews import FolderPreview, Listing, TablePreview
from overread_gateway import bodies
from overread_gateway.access import authorize
from overread_gateway.previews import folders, tables
from overread_runtime.roles import Action

router = APIRouter(tags=["previews"], dependencies=[authorize(Action.ADD_CASES, minds_reach=True)])


@router.post("/previews/table", openapi_extra=bodies.documented(None))
async def preview_table(request: Request) -> TablePreview:
    """A table's columns as training would take them, and which of them could hold its labels."""
    async with bodies.form_body(request, s.Request) as (_, uploads):
        return await run_in_threadpool(tables.preview_table, await bodies.in_memory(uploads[0]))


@router.post("/previews/folder")
def preview_folder(body: Listing) -> FolderPreview:
    """The cases that a folder's files form, as `overread train` would find them. Add each to a cohort's `/cases`."""
    return folders.preview_folder(body)
