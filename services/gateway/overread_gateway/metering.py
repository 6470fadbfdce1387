"""Count, time and trace each request by its route's template. Paths and queries can name patients, and stay out."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Awaitable
from http import HTTPMethod
from time import perf_counter

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from overread_runtime import tracing

BOUNDS_S = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60)

_METHODS = frozenset(HTTPMethod)
_PROBES = ("/healthz", "/readyz", "/metrics")
_OF_A_READING = "/v1/readings/"


class Tally:
    """Only the event loop writes, so it needs no lock. prometheus_client's own would cost several times as much."""

    def __init__(self) -> None:
        self.answers: defaultdict[tuple[str, str, int], int] = defaultdict(int)  # by method, route and status
        # By method and route: a count for each bound and for beyond, and then the sum of the seconds.
        self.times: defaultdict[tuple[str, str], list[float]] = defaultdict(lambda: [0] * (len(BOUNDS_S) + 2))


def _named(scope: Scope) -> tuple[str, str]:
    """The route is `none` if the door refused the request, or if no route took it."""
    # What FastAPI leaves in `scope["route"]` lacks the prefix under which its router was included.
    matched = scope.get("fastapi", {}).get("effective_route_context") or scope.get("route")
    return scope["method"] if scope["method"] in _METHODS else "other", getattr(matched, "path_format", "none")


class Metering:
    def __init__(self, app: ASGIApp, tally: Tally) -> None:
        self._app = self._traced if tracing.is_followed() else app
        self._inner, self._tally = app, tally

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._inner(scope, receive, send)
        status, started = 500, perf_counter()

        def noting(message: Message) -> Awaitable[None]:
            nonlocal status
            status = message.get("status", status)
            return send(message)

        try:
            await self._app(scope, receive, noting)
        finally:
            seconds, named = perf_counter() - started, _named(scope)
            self._tally.answers[*named, status] += 1
            times = self._tally.times[named]
            times[bisect_left(BOUNDS_S, seconds)] += 1
            times[-1] += seconds

    async def _traced(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] in _PROBES:
            return await self._inner(scope, receive, send)

        async def noting(message: Message) -> None:
            if status := message.get("status"):
                location = Headers(raw=list(message.get("headers", ()))).get("location", "")
                reading = location.removeprefix(_OF_A_READING) if location.startswith(_OF_A_READING) else None
                tracing.note(status=status, reading=reading, error=str(status) if status >= 500 else None)
            await send(message)

        with tracing.step("request", "server", Headers(scope=scope).get(tracing.HEADER)) as step:
            try:
                await self._inner(scope, receive, noting)
            finally:
                method, route = _named(scope)
                step.name = f"{method} {route}"
                tracing.note(method=method, route=route)
