from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse

from overread_client.audit import AuditPage, AuditSearch, Checkpoint, Verification
from overread_gateway.access import Calling, authorize
from overread_gateway.audit.notes import written
from overread_gateway.context import Gateway
from overread_runtime.auditing import exporting, searching, verifying
from overread_runtime.record import audit
from overread_runtime.roles import Action

router = APIRouter(tags=["audit"], dependencies=[authorize(Action.ADMINISTER)])

_LINES = "application/x-ndjson"


@router.get("/audit")
def search_audit(gateway: Gateway, asked: Annotated[AuditSearch, Query()]) -> AuditPage:
    """Who read, changed or was refused what."""
    with gateway.record.read() as db:
        return searching.search(db, asked)


@router.get("/audit/export", response_class=StreamingResponse, responses={200: {"content": {_LINES: {}}}})
def export_audit(
    gateway: Gateway,
    caller: Calling,
    request: Request,
    after: Annotated[int, Query(ge=0, lt=2**62, description="The last number of an earlier export.")] = 0,
) -> StreamingResponse:
    """One entry a line, up to that of this call. `overread audit verify FILE` checks it."""
    with gateway.record.write() as db:
        last = audit.append(db, [caller.did(exporting.ACTION, "read", status=200)])
    written(request.scope)
    headers = {"Content-Disposition": 'attachment; filename="audit.jsonl"', "Cache-Control": "no-store"}
    return StreamingResponse(exporting.exported(gateway.record, after, last), headers=headers, media_type=_LINES)


@router.get("/audit/verification")
def verify_audit(
    gateway: Gateway,
    checkpoint: Annotated[list[Checkpoint], Query(description="From an earlier verification, or the log.")] = [],  # noqa: B006
) -> Verification:
    """Whether any entry has been changed, removed or added, or the end cut off."""
    return verifying.verify_record(gateway.record, checkpoint)
