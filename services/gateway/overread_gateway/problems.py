"""Every error leaves the gateway as an RFC 9457 problem."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from grpc import RpcError
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from overread.errors import OverreadError
from overread.results import Problem
from overread_runtime.artifacts import Damaged
from overread_runtime.outages import as_outage

MEDIA_TYPE = "application/problem+json"
KNOWN = (OverreadError, HTTPException, RequestValidationError, ClientDisconnect, RpcError, SQLAlchemyError, OSError)
_PROBLEM = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The call is wrong, or the key may not make it.", "content": _PROBLEM},
    "5XX": {"description": "A service is down or failed.", "content": _PROBLEM},
}

log = logging.getLogger(__name__)


def respond(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def of_status(status: int, detail: str) -> Problem:
    return Problem.of(HTTPStatus(status).phrase.lower().replace(" ", "-"), detail, status)


async def answer(request: Request, error: Exception) -> Response:
    if outage := as_outage(error):
        if outage.status >= 500:
            log.error("A call was refused. %s", outage)
        return respond(outage.problem, {"Retry-After": str(outage.retry_after_s)})
    match error:
        case Damaged():
            log.error("Artifact %s is damaged.", error.artifact.id)
            return respond(error.problem)
        case OverreadError():
            return respond(error.problem)
        case HTTPException():
            return respond(of_status(error.status_code, error.detail), error.headers)
        case RequestValidationError():
            faults = (f"{'.'.join(map(str, e['loc'])) or 'body'}: {e['msg']}" for e in error.errors()[:5])
            return respond(Problem.of("wrong-call", "; ".join(faults).encode(errors="replace").decode()))
        case ClientDisconnect():
            return respond(of_status(400, "The upload was broken off."))
        case RpcError() | SQLAlchemyError() | OSError():  # the server logs any other kind
            log.error("A call failed.", exc_info=error)
    return respond(of_status(500, "The gateway failed. Its log tells more."))


def install(app: FastAPI) -> None:
    for kind in (*KNOWN, Exception):
        app.add_exception_handler(kind, answer)
