"""A browser keeps its sign-in in a cookie, and proves with a token that a call came from the console."""

import secrets

from fastapi import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import Response

from overread_runtime.record.keys import digest


def cookie_name(request: HTTPConnection) -> str:
    """Cookies do not know of ports, and one machine may run two gateways."""
    return f"overread{''.join(filter(str.isdigit, request.headers.get('host', '').rpartition(':')[2]))}"


def is_secure(request: HTTPConnection) -> bool:
    """Whether the browser speaks HTTPS, to the gateway or to an ingress. To claim so falsely gains nobody anything."""
    public = request.app.state.context.settings.public_url or ""
    forwarded = request.headers.get("x-forwarded-proto", "")
    is_public = public.rstrip("/") == f"https://{request.headers.get('host')}"
    return request.scope["scheme"] == "https" or forwarded.startswith("https") or is_public


def csrf_token(key: str) -> str:
    return digest(f"csrf {key}")


def set_cookie(request: HTTPConnection, response: Response, key: str | None) -> None:
    """It ends with the browser, or at once if there is no key."""
    secure = is_secure(request)
    response.set_cookie(
        cookie_name(request), key or "", None if key else 0, secure=secure, httponly=True, samesite="strict"
    )


def is_from_elsewhere(request: HTTPConnection) -> bool:
    """SameSite lets a page on another port or subdomain through. This header does not."""
    return request.headers.get("sec-fetch-site") in ("same-site", "cross-site")


def key_in_cookie(request: HTTPConnection) -> str:
    """A WebSocket has no headers of its own, so it offers its token as the subprotocol `csrf.TOKEN`."""
    key = "" if is_from_elsewhere(request) else request.cookies.get(cookie_name(request), "")
    if key and request.scope.get("method") not in ("GET", "HEAD"):
        offered = (each[5:] for each in request.scope.get("subprotocols", ()) if each.startswith("csrf."))
        given = next(offered, request.headers.get("x-csrf-token", ""))
        if not secrets.compare_digest(given.encode(), csrf_token(key).encode()):
            raise HTTPException(403, "The call lacks this sign-in's `X-CSRF-Token`. Reload the page.")
    return key
