"""Check the key and the size of a request before any of its body is read, and then its role."""

from typing import Any

from fastapi import Depends, HTTPException
from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from overread.cases import MAX_FILE_BYTES
from overread_gateway.problems import of_status, respond
from overread_runtime.record import Record
from overread_runtime.record.keys import bearer_token, find_key
from overread_runtime.roles import ROLES, Action

OPEN_PATHS = ("/healthz", "/readyz", "/openapi.json")
MAX_JSON_BYTES = 64 * 2**20
MAX_FORM_BYTES = 2 * MAX_FILE_BYTES


class Door:
    def __init__(self, app: ASGIApp, record: Record) -> None:
        self._app, self._record = app, record

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            return await self._admit_socket(scope, receive, send)
        if scope["type"] != "http" or scope["path"] in OPEN_PATHS:
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        limit = MAX_FORM_BYTES if headers.get("content-type", "").startswith("multipart/") else MAX_JSON_BYTES
        too_large = HTTPException(413, f"The request is larger than {limit // 2**20} MiB. Split it.")
        try:
            scope["role"] = await run_in_threadpool(self._role, bearer_token(headers.get("authorization", "")))
            if int(headers.get("content-length", 0)) > limit:
                raise too_large
        except HTTPException as refusal:
            return await respond(of_status(refusal.status_code, refusal.detail), refusal.headers)(scope, receive, send)
        received = 0

        async def within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        return await self._app(scope, within_limit, send)

    async def _admit_socket(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A browser cannot set a WebSocket's headers, so it may offer its key as the subprotocol `bearer.KEY`."""
        offered = (each.removeprefix("bearer.") for each in scope["subprotocols"] if each.startswith("bearer."))
        scope["key"] = next(offered, bearer_token(Headers(scope=scope).get("authorization", "")))
        try:
            scope["role"] = await run_in_threadpool(self._role, scope["key"])
        except HTTPException:
            return await send({"type": "websocket.close"})  # which refuses the handshake with 403
        return await self._app(scope, receive, send)

    def _role(self, token: str) -> str:
        try:
            with self._record.read() as db:
                key = find_key(db, token)
        except OperationalError as error:
            raise HTTPException(503, "The record is not answering. Try again.", {"Retry-After": "2"}) from error
        if key is None:
            detail = "Send a valid key as `Authorization: Bearer KEY`. `overread keys create` makes one."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        return str(key.role)


def may(request: HTTPConnection, action: Action) -> bool:
    return action in ROLES[request.scope["role"]]


def authorize(action: Action) -> Any:
    """The dependency that every route passes through."""

    async def check(request: HTTPConnection) -> None:
        if not may(request, action):
            raise HTTPException(403, f"A key with the role {request.scope['role']} may not {action}.")

    return Depends(check)
