"""Download an upload, a picture or a model's weights."""

from itertools import chain
from pathlib import PurePosixPath
from urllib.parse import quote

from fastapi import APIRouter
from fastapi.responses import Response, StreamingResponse
from sqlalchemy import select

from overread.location import is_photo, without_location
from overread_gateway.access import authorize
from overread_gateway.context import Gateway
from overread_gateway.paths import Id
from overread_runtime.artifacts import stream
from overread_runtime.record.database import NotFound
from overread_runtime.record.schema import artifacts
from overread_runtime.roles import Action

router = APIRouter(tags=["artifacts"])

_PICTURES = {".png": "image/png", ".jpg": "image/jpeg"}


@router.get("/artifacts/{id}", dependencies=[authorize(Action.VIEW_CASES)], response_class=StreamingResponse)
def get_artifact(id: Id, gateway: Gateway) -> Response:
    """A photo comes without the place where it was taken, and then differs from its `sha256`."""
    with gateway.record.read() as db:
        artifact = db.execute(select(artifacts).where(artifacts.c.id == id)).first()
    if artifact is None:
        raise NotFound(f"There is no artifact {id}.")
    # Only Overread's own pictures may be shown by a browser; an upload could be a page with a script.
    picture = _PICTURES.get(PurePosixPath(artifact.name).suffix) if artifact.kind == "picture" else None
    name = quote(PurePosixPath(artifact.name).name, safe="")
    headers = {
        "Content-Length": str(artifact.size),
        "Content-Disposition": f"{'inline' if picture else 'attachment'}; filename*=UTF-8''{name}",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    media_type = picture or "application/octet-stream"
    rest = stream(gateway.store, artifact)
    start = next(rest, b"")
    if artifact.kind == "upload" and is_photo(start):
        photo = without_location(b"".join([start, *rest]))
        return Response(photo, headers=headers | {"Content-Length": str(len(photo))}, media_type=media_type)
    return StreamingResponse(chain([start], rest), headers=headers, media_type=media_type)
