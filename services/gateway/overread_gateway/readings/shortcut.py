"""The way of a lone row of JSON past FastAPI, whose routing and dependencies cost more than the reading."""

import re
from functools import cached_property
from typing import Any

from fastapi import FastAPI, Request
from fastapi.routing import iter_route_contexts
from starlette.types import ASGIApp, Receive, Scope, Send

from overread.plan import Judging
from overread_gateway import problems
from overread_gateway.readings.routes import read_case, read_row
from overread_runtime.roles import Action

_PATH = re.compile("/v1/models/([^/]+)/readings")
_JSON = (b"content-type", b"application/json")
_AS_THE_MODEL_JUDGES = Judging()


class Shortcut:
    """It stands behind the door, and checks what the route's `authorize` would. Any other call goes the usual way."""

    def __init__(self, app: ASGIApp, whole: FastAPI) -> None:
        self._app, self._whole = app, whole

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_plain = scope.get("method") == "POST" and not scope["query_string"] and _JSON in scope["headers"]
        if not (is_plain and (path := _PATH.fullmatch(scope["path"]))):
            return await self._app(scope, receive, send)
        scope["route"], scope["path_params"] = self._route, {"name": path[1]}
        request, gateway = Request(scope, receive), self._whole.state.context
        try:
            scope["caller"].need(Action.REQUEST_READINGS)
            scope["caller"].need_model(path[1])
            first = await receive()  # nearly always all, and much quicker to get than Starlette's stream
            body = first.get("body", b"") + (await request.body() if first.get("more_body") else b"")
            prefer = request.headers.get("prefer", "")
            response = await read_row(path[1], gateway, request, body, _AS_THE_MODEL_JUDGES, prefer)
        except problems.KNOWN as error:
            response = await problems.answer(request, error)
        return await response(scope, receive, send)

    @cached_property
    def _route(self) -> Any:
        return next(route for route in iter_route_contexts(self._whole.routes) if route.name == read_case.__name__)
