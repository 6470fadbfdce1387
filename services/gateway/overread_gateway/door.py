"""Every call passes here. Its key, rate and size are checked before any of its body is read, and its entry in the
audit trail is durable before any of its answer leaves.
"""

from contextlib import suppress
from time import monotonic

from fastapi import HTTPException
from sqlalchemy.exc import SQLAlchemyError
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from overread.cases import MAX_FILE_BYTES
from overread_gateway.accounts.cookies import is_from_elsewhere, key_in_cookie
from overread_gateway.audit.trail import Trail
from overread_gateway.cds.signers import find_signer, is_signed_call
from overread_gateway.lookups import Lookups
from overread_gateway.problems import of_status, respond
from overread_gateway.rates import Rates
from overread_runtime.outages import as_outage
from overread_runtime.record import Record
from overread_runtime.record.keys import Caller, bearer_token
from overread_runtime.settings import Settings

_SIGNING_IN = ("/auth/sign-in", "/auth/invitation", "/auth/welcome", "/auth/oidc/start", "/auth/oidc/callback")
OPEN_PATHS = ("/healthz", "/readyz", "/openapi.json", "/", "/auth/methods", *_SIGNING_IN)
MAX_JSON_BYTES = 64 * 2**20
MAX_FORM_BYTES = 2 * MAX_FILE_BYTES

_CONSOLE = "/console/"
_MAX_OPEN_BYTES = 2**20
_CALLS_A_SIGN_IN = 10  # what one counts as, against its address's rate limit
_RECHECK_S = 0.25
_WAITING = ("/readings", "/batch", "/measured")  # a change elsewhere may end its own key, and is still answered
_STARTS = ("http.response.start", "websocket.http.response.start", "websocket.accept")
_NO_KEY = "Sign in, or send a valid key as `Authorization: Bearer KEY`. `overread keys create` makes one."


class Door:
    def __init__(self, app: ASGIApp, record: Record, settings: Settings, trail: Trail) -> None:
        self._app, self.lookups, self.rates, self.trail = app, Lookups(record), Rates(settings), trail

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            self.lookups.close()
            return await self.rates.close()
        call = _Call(self, scope, receive, send)
        try:
            await call.admit()
        except (HTTPException, SQLAlchemyError) as refusal:
            return await call.refuse(refusal)
        try:
            return await self._app(scope, call.receive, call.send)
        except Exception:
            if not call.status:  # it is answered further out
                await call.record_error(500)
            raise


class _Call:
    def __init__(self, door: Door, scope: Scope, receive: Receive, send: Send) -> None:
        self._door, self._scope, self._receive, self._send = door, scope, receive, send
        self._headers: dict[bytes, bytes] = dict(reversed(scope["headers"]))  # the first of a name counts
        self._limit, self._received, self._checked = _MAX_OPEN_BYTES, 0, monotonic()
        self._is_replaced = False
        self.status = 0
        scope["about"] = []

    async def admit(self) -> None:
        scope, path = self._scope, self._scope["path"]
        if scope["type"] == "websocket" or not (path in OPEN_PATHS or path.startswith(_CONSOLE)):
            key = self._key()
            if is_signed_call(path, key):
                scope["caller"] = await find_signer(scope, key)
            else:
                await self._identify(key)
                scope["key"] = key
            await self._door.rates.charge(scope["caller"])
            is_form = self._headers.get(b"content-type", b"").startswith(b"multipart/")
            self._limit = MAX_FORM_BYTES if is_form else MAX_JSON_BYTES
        elif scope["method"] == "POST" and is_from_elsewhere(HTTPConnection(scope)):
            raise HTTPException(403, "Sign in on the console's own page.")
        elif path.startswith(("/auth/", "/openapi")):
            calls = _CALLS_A_SIGN_IN if path in _SIGNING_IN else 1
            if too_many := self._door.rates.charge_stranger(scope, calls):
                raise too_many
        if int(self._headers.get(b"content-length", 0)) > self._limit:
            raise self._too_large()

    async def receive(self) -> Message:
        message = await self._receive()
        self._received += len(message.get("body", b""))
        if self._received > self._limit:
            raise self._too_large()
        if "key" in self._scope and "body" in message and monotonic() - self._checked > _RECHECK_S:
            await self._identify(self._scope["key"])  # an upload that is held open must not outlive its key
        return message

    async def send(self, message: Message) -> None:
        if self._is_replaced:
            return None
        if message["type"] in _STARTS:
            self.status = message.get("status", 101)
            try:
                await self._begin_answer(message)
            except (HTTPException, SQLAlchemyError) as refusal:
                self._is_replaced = True
                return await self.refuse(refusal)
        elif message.get("more_body"):
            await self._stay_valid()  # its refusal breaks the connection off
            if self._scope["about"] and not self._scope.get("audited"):
                await self._door.trail.record(self._scope, self.status, calls=0)
        return await self._send(message)

    async def refuse(self, why: HTTPException | SQLAlchemyError) -> None:
        if isinstance(why, SQLAlchemyError):
            if (outage := as_outage(why)) is None:
                raise why
            why = HTTPException(outage.status, str(outage), {"Retry-After": str(outage.retry_after_s)})
        else:
            why = (why.status_code == 401 and self._door.rates.charge_stranger(self._scope)) or why
            await self.record_error(why.status_code)
        if self._scope["type"] == "websocket":
            return await self._send({"type": "websocket.close"})  # which refuses the handshake with 403
        answer = respond(of_status(why.status_code, why.detail), why.headers)
        return await answer(self._scope, self._receive, self._send)

    async def _begin_answer(self, message: Message) -> None:
        if self.status == 401 and (too_many := self._door.rates.charge_stranger(self._scope)):
            raise too_many
        if self.status >= 400:
            return await self.record_error(self.status)
        await self._stay_valid()
        if not self._scope.get("audited"):
            await self._door.trail.record(self._scope, self.status, message.get("headers", ()))
        return None

    async def record_error(self, status: int) -> None:
        """An error gives nothing away, so it leaves even if its entry cannot be written."""
        with suppress(SQLAlchemyError):
            await self._door.trail.record(self._scope, status)

    async def _stay_valid(self) -> None:
        """What was waited for, or is streamed, goes only to a key that is still valid."""
        is_late = monotonic() - self._checked > _RECHECK_S and "key" in self._scope
        if is_late and (self._scope.get("method") == "GET" or self._scope["path"].endswith(_WAITING)):
            await self._identify(self._scope["key"])

    def _key(self) -> str:
        """A browser cannot set a WebSocket's headers, so it may offer its key as the subprotocol `bearer.KEY`."""
        for offered in self._scope.get("subprotocols", ()):
            if offered.startswith("bearer."):
                return str(offered.removeprefix("bearer."))
        in_header = bearer_token(self._headers.get(b"authorization", b"").decode("latin-1"))
        return in_header or key_in_cookie(HTTPConnection(self._scope))

    async def _identify(self, key: str) -> Caller:
        caller = self._scope["caller"] = await self._door.lookups.find(key)
        self._checked = monotonic()
        if caller is None or not caller.is_valid:
            detail = f"The key has expired or been revoked. {_NO_KEY}" if caller else _NO_KEY
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        return caller

    def _too_large(self) -> HTTPException:
        return HTTPException(413, f"The request is larger than {self._limit // 2**20} MiB. Split it.")
