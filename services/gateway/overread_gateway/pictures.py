"""Uploads as pictures that any browser shows: upright, in 8 bits, and with none of their metadata."""

import io
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Response
from sqlalchemy import select

from overread.cases import File
from overread.errors import Rejected
from overread.modality import find_modality
from overread_gateway.access import authorize
from overread_gateway.cohorts.queries import find_case
from overread_gateway.context import Context, Gateway
from overread_gateway.paths import Id
from overread_runtime import artifacts
from overread_runtime.record import schema
from overread_runtime.record.database import AnyRow, NotFound
from overread_runtime.roles import Action

_JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}}
_THUMBNAIL_PX = 320
_DECODERS = CapacityLimiter(2)  # the largest picture takes 1 GB, and a page asks for many

router = APIRouter(tags=["artifacts"], dependencies=[authorize(Action.VIEW_CASES)], responses=_JPEG)


@router.get("/artifacts/{id}/picture", response_class=Response)
async def get_picture(
    id: Id,
    gateway: Gateway,
    size: Annotated[int, Query(ge=16, le=8192, description="Of the longer side, at most.")] = 4096,
    frame: Annotated[int, Query(ge=1, description="Of a DICOM file with several.")] = 1,
) -> Response:
    """`X-Full-Size` gives the width and height in the pixels that measurements and annotations count."""
    return await to_thread.run_sync(_picture, gateway, id, size, frame, limiter=_DECODERS)


@router.get("/cases/{id}/thumbnail", response_class=Response)
async def get_thumbnail(id: Id, gateway: Gateway) -> Response:
    return await to_thread.run_sync(_thumbnail, gateway, id, limiter=_DECODERS)


def _picture(gateway: Context, id: str, size: int, frame: int) -> Response:
    with gateway.record.read() as db:
        its_own = (schema.artifacts.c.id == id, schema.artifacts.c.kind.in_(["upload", "picture"]))
        if (artifact := db.execute(select(schema.artifacts).where(*its_own)).first()) is None:
            raise NotFound(f"There is no upload or picture {id}.")
    return _as_jpeg(gateway, artifact, size, frame)


def _thumbnail(gateway: Context, id: str) -> Response:
    with gateway.record.read() as db:
        case = find_case(db, id)
        owned = artifacts.of_case(db, id, case.revision)
    modality = find_modality(case.modality)
    if modality.series:  # the upload is a volume
        shown = [each for each in owned if each.kind == "picture" and each.name.endswith(".png")]
    else:
        shown = [each for each in owned if each.kind == "upload" and not each.name.endswith(modality.companions)]
    if not shown:
        raise NotFound("The case has no picture.")
    return _as_jpeg(gateway, shown[0], _THUMBNAIL_PX, int(case.measurements.get("frame") or 1))


def _as_jpeg(gateway: Context, artifact: AnyRow, size: int, frame: int) -> Response:
    from PIL import Image  # a gateway that only reads rows needs no decoders

    from overread.dicom_images import is_dicom, read_dicom
    from overread.photos import read_colour

    file = File(artifact.name, artifacts.fetch(gateway.store, artifact))
    if is_dicom(file):
        if frame > len(frames := read_dicom(file).frames):
            raise Rejected(file.name, "no-such-frame", f"it has {len(frames)} frames.")
        pixels, full = frames[frame - 1], (frames.shape[2], frames.shape[1])
    else:
        pixels, full = read_colour(file, size)
    picture, encoded = Image.fromarray(pixels), io.BytesIO()
    picture.thumbnail((size, size))
    picture.save(encoded, "JPEG", quality=92, subsampling=0)
    headers = {"X-Full-Size": f"{full[0]}x{full[1]}", "Cache-Control": "no-store"}
    return Response(encoded.getvalue(), headers=headers, media_type="image/jpeg")
