"""Check the key and the size of a request before any of its body is read, and then its role."""

from typing import Any

from fastapi import Depends, HTTPException
from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from overread.cases import MAX_FILE_BYTES
from overread_gateway.accounts.cookies import is_from_elsewhere, key_in_cookie
from overread_gateway.problems import of_status, respond
from overread_runtime.record import Record
from overread_runtime.record.keys import bearer_token, find_key
from overread_runtime.roles import ROLES, Action

OPEN_PATHS = ("/healthz", "/readyz", "/openapi.json", "/", "/auth/sign-in", "/auth/invitation", "/auth/welcome")
MAX_JSON_BYTES = 64 * 2**20
MAX_FORM_BYTES = 2 * MAX_FILE_BYTES

_CONSOLE = "/console/"
_MAX_OPEN_BYTES = 2**20


class Door:
    def __init__(self, app: ASGIApp, record: Record) -> None:
        self._app, self._record = app, record

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            return await self._admit_socket(scope, receive, send)
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, is_open = HTTPConnection(scope), scope["path"] in OPEN_PATHS or scope["path"].startswith(_CONSOLE)
        is_form = request.headers.get("content-type", "").startswith("multipart/")
        limit = _MAX_OPEN_BYTES if is_open else MAX_FORM_BYTES if is_form else MAX_JSON_BYTES
        too_large = HTTPException(413, f"The request is larger than {limit // 2**20} MiB. Split it.")
        try:
            if not is_open:
                await run_in_threadpool(self._identify, request)
            elif scope["method"] == "POST" and is_from_elsewhere(request):
                raise HTTPException(403, "Sign in on the console's own page.")
            if int(request.headers.get("content-length", 0)) > limit:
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
        try:
            await run_in_threadpool(self._identify, HTTPConnection(scope))
        except HTTPException:
            return await send({"type": "websocket.close"})  # which refuses the handshake with 403
        return await self._app(scope, receive, send)

    def _identify(self, request: HTTPConnection) -> None:
        """A browser cannot set a WebSocket's headers, so it may offer its key as the subprotocol `bearer.KEY`."""
        protocols = request.scope.get("subprotocols", ())
        offered = (each.removeprefix("bearer.") for each in protocols if each.startswith("bearer."))
        token = next(offered, bearer_token(request.headers.get("authorization", ""))) or key_in_cookie(request)
        try:
            with self._record.read() as db:
                caller = find_key(db, token)
        except OperationalError as error:
            raise HTTPException(503, "The record is not answering. Try again.", {"Retry-After": "2"}) from error
        if caller is None:
            detail = "Sign in, or send a valid key as `Authorization: Bearer KEY`. `overread keys create` makes one."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        request.scope.update(key=token, caller=caller, role=caller.role)


def may(request: HTTPConnection, action: Action) -> bool:
    return action in ROLES[request.scope["role"]]


def authorize(action: Action) -> Any:
    """The dependency that every route passes through."""

    async def check(request: HTTPConnection) -> None:
        if not may(request, action):
            raise HTTPException(403, f"The role {request.scope['role']} may not {action}.")

    return Depends(check)
