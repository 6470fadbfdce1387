"""A browser keeps its sign-in in a cookie, and proves with a token that a call came from the console."""

import secrets

from fastapi import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import Response

from overread_runtime.record.keys import digest


def _name(request: HTTPConnection) -> str:
    """Cookies do not know of ports, and one machine may run two gateways."""
    return f"overread{''.join(filter(str.isdigit, request.headers.get('host', '').rpartition(':')[2]))}"


def csrf_token(key: str) -> str:
    return digest(f"csrf {key}")


def set_cookie(request: HTTPConnection, response: Response, key: str | None) -> None:
    """It ends with the browser, or at once if there is no key."""
    secure = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
    response.set_cookie(_name(request), key or "", None if key else 0, secure=secure, httponly=True, samesite="strict")


def is_from_elsewhere(request: HTTPConnection) -> bool:
    """SameSite lets a page on another port or subdomain through. This header does not."""
    return request.headers.get("sec-fetch-site") in ("same-site", "cross-site")


def key_in_cookie(request: HTTPConnection) -> str:
    """A WebSocket has no headers of its own, so it offers its token as the subprotocol `csrf.TOKEN`."""
    key = "" if is_from_elsewhere(request) else request.cookies.get(_name(request), "")
    if key and request.scope.get("method") not in ("GET", "HEAD"):
        offered = (each[5:] for each in request.scope.get("subprotocols", ()) if each.startswith("csrf."))
        given = next(offered, request.headers.get("x-csrf-token", ""))
        if not secrets.compare_digest(given.encode(), csrf_token(key).encode()):
            raise HTTPException(403, "The call lacks this sign-in's `X-CSRF-Token`. Reload the page.")
    return key
