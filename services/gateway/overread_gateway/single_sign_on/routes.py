import logging
import secrets
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from overread_client.administration import SignInMethods
from overread_gateway.accounts.cookies import cookie_name, is_secure
from overread_gateway.accounts.routes import signed_in
from overread_gateway.accounts.turns import in_turns
from overread_gateway.context import Gateway
from overread_gateway.problems import of_status, respond
from overread_gateway.single_sign_on import accounts
from overread_gateway.single_sign_on.attempts import Attempt, Refused
from overread_runtime.record.database import NotFound
from overread_runtime.settings import Settings

if TYPE_CHECKING:
    from overread_gateway.single_sign_on.provider import Provider

router = APIRouter(tags=["accounts"])

_ATTEMPT_S = 600
_REDIRECT: dict[str, Any] = {"response_class": RedirectResponse, "status_code": 303, "dependencies": [in_turns(8)]}

log = logging.getLogger(__name__)


@router.get("/methods")
async def get_sign_in_methods(gateway: Gateway) -> SignInMethods:
    return SignInMethods(single_sign_on=bool(gateway.settings.oidc_issuer))


@router.get("/oidc/start", **_REDIRECT)
def start_single_sign_on(gateway: Gateway, request: Request) -> Response:
    """Send the browser to the identity provider."""
    attempt = Attempt(secrets.token_hex(32))
    try:
        answer = RedirectResponse(_provider(gateway.settings).way_there(attempt, _way_back(request)), 303)
    except Refused as refusal:
        return _refused(refusal)
    return _keep(request, answer, attempt.secret)


@router.get("/oidc/callback", **_REDIRECT)
def finish_single_sign_on(gateway: Gateway, request: Request, state: str = "", code: str = "") -> Response:
    """Where the provider sends the browser back. The answer sets the sign-in's cookie, and opens the console."""
    attempt = Attempt(request.cookies.get(f"{cookie_name(request)}-attempt", ""))
    try:
        if not (attempt.secret and secrets.compare_digest(state.encode(errors="replace"), attempt.state.encode())):
            return _refused(Refused("attempt", ""))
        if not code:
            raise Refused("declined", "The provider gave no code.")
        claims = _provider(gateway.settings).claims(attempt, _way_back(request), code)
        key = accounts.sign_in(gateway.record, gateway.settings, claims, request.scope["about"])
        signed_in(gateway, request, answer := RedirectResponse("/", 303), key)
    except Refused as refusal:
        return _keep(request, _refused(refusal), "")
    return _keep(request, answer, "")


def _provider(settings: Settings) -> "Provider":
    if not settings.oidc_issuer:
        raise NotFound("No identity provider is set. See OVERREAD_OIDC_ISSUER.")
    from overread_gateway.single_sign_on.provider import Provider  # joserfc is slow to import

    return Provider(settings)


def _way_back(request: Request) -> str:
    return f"{(request.app.state.context.settings.public_url or str(request.base_url)).rstrip('/')}/auth/oidc/callback"


def _keep(request: Request, answer: Response, secret: str) -> Response:
    """Lax, since the provider's page sends the browser back."""
    terms: dict[str, Any] = {"path": "/auth/oidc", "secure": is_secure(request), "httponly": True, "samesite": "lax"}
    answer.set_cookie(f"{cookie_name(request)}-attempt", secret, _ATTEMPT_S if secret else 0, **terms)
    return answer


def _refused(refusal: Refused) -> Response:
    """A program gets a problem. A browser shows it as text, and goes on to the console at once."""
    if str(refusal):
        log.warning("A single sign-on failed. %s", refusal)
    problem = of_status(403, f"The sign-in failed ({refusal.code}). The gateway's log tells more.")
    headers = {"Refresh": f"0; url=/#/?refused={refusal.code}", "X-Content-Type-Options": "nosniff"}
    return respond(problem, headers)
