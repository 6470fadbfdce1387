"""Tell a fault of the installation, which is worth waiting out, from a fault of the input."""

import errno
import re
import sys

from sqlalchemy import exc

from overread.errors import OverreadError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_GRPC_UNREACHABLE = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED")
_PAST_A_LIMIT = "54"  # the class of PostgreSQL's errors for a value that is too large for it
_REFUSED_MEMORY = re.compile("bad_alloc|[Ff]ailed to allocate|Cannot allocate memory")  # OpenCV, ITK, ONNX Runtime


class Outage(OverreadError):
    """Something that the work needs is away. The same call can succeed later."""

    code = "service-unavailable"
    status = 503
    retry_after_s = 2


class DiskFull(Outage):
    code = "insufficient-storage"
    status = 507
    retry_after_s = 60

    def __init__(self, what: str) -> None:
        super().__init__(f"The disk of {what} is full, so nothing was stored. An operator must free some space.")


def as_outage(error: BaseException) -> Outage | None:
    if isinstance(error, Outage):
        return error
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        return DiskFull("temporary files")
    if isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError) or (
        isinstance(error, exc.DBAPIError) and error.connection_invalidated
    ):
        cause = getattr(error, "orig", None)
        state = getattr(cause, "sqlstate", None) or getattr(cause, "sqlite_errorname", None) or ""
        if state in ("53100", "SQLITE_FULL"):
            return DiskFull("the record")
        return None if state.startswith(_PAST_A_LIMIT) else Outage("The record is not answering. Try again.")
    grpc = sys.modules.get("grpc")  # only some services load it
    if grpc and isinstance(error, grpc.RpcError) and error.code().name in _GRPC_UNREACHABLE:
        return Outage("The classify service is not answering. Try again.")
    return None


def is_out_of_memory(error: BaseException | None) -> bool:
    """Also if a decoder's caller took that for a damaged file."""
    while error:
        if isinstance(error, MemoryError) or (
            not isinstance(error, OverreadError) and _REFUSED_MEMORY.search(str(error))
        ):
            return True
        error = error.__cause__
    return False
