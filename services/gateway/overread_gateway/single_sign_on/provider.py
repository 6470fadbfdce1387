"""What is said to the identity provider, and what is believed of its answers (OpenID Connect Core, section 3.1)."""

import hashlib
import time
from base64 import urlsafe_b64encode
from typing import Any
from urllib.parse import quote_plus

import httpx
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from overread_client.trust import LOOPBACK, verifying
from overread_gateway.single_sign_on.attempts import Attempt, Refused
from overread_runtime.settings import Settings, is_private_way

Claims = dict[str, Any]

# Neither `none`, nor a secret that this client holds too.
_ALGORITHMS = [*(f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)), "Ed25519"]
_SKEW_S, _JUST_NOW_S, _TIMEOUT_S = 60, 180, 10


class Provider:
    """Sign-ins are few, so each one fetches the provider's endpoints and keys anew."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._client_id = settings, settings.oidc_client_id or ""
        self._trusted = verifying()
        if settings.tls_ca:
            self._trusted.load_verify_locations(settings.tls_ca)
        issuer = (settings.oidc_issuer or "").rstrip("/")
        self._about = self._call("GET", f"{issuer}/.well-known/openid-configuration")
        if str(self._about.get("issuer")).rstrip("/") != issuer:
            raise Refused("provider", "The provider names another issuer than OVERREAD_OIDC_ISSUER.")

    def way_there(self, attempt: Attempt, way_back: str) -> str:
        challenge = urlsafe_b64encode(hashlib.sha256(attempt.verifier.encode()).digest()).rstrip(b"=").decode()
        asked = {
            "response_type": "code", "client_id": self._client_id, "redirect_uri": way_back,
            "scope": " ".join(dict.fromkeys(["openid", *self._settings.oidc_scopes.split()])),
            "state": attempt.state, "nonce": attempt.nonce,
            "code_challenge": challenge, "code_challenge_method": "S256",
            **({"prompt": "login", "max_age": "0"} if self._settings.oidc_ask_always else {}),
        }  # fmt: skip
        return str(httpx.URL(self._address("authorization_endpoint")).copy_merge_params(asked))

    def claims(self, attempt: Attempt, way_back: str, code: str) -> Claims:
        """Those of the ID token. Some providers tell of names and groups only at their UserInfo endpoint."""
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": way_back}
        form |= {"code_verifier": attempt.verifier}
        secret, ways = self._settings.oidc_client_secret, self._about.get("token_endpoint_auth_methods_supported")
        if secret and (not ways or "client_secret_basic" in ways):
            call: dict[str, Any] = {"data": form, "auth": (quote_plus(self._client_id), quote_plus(secret))}
        else:
            call = {"data": {**form, "client_id": self._client_id, **({"client_secret": secret} if secret else {})}}
        tokens = self._call("POST", self._address("token_endpoint"), **call)
        keys = self._call("GET", self._address("jwks_uri"))
        claims = believed(str(tokens.get("id_token")), keys, self._about["issuer"], self._client_id, attempt.nonce)
        if self._settings.oidc_ask_always and time.time() - claims.get("auth_time", time.time()) > _JUST_NOW_S:
            raise Refused("token", "The provider did not ask who was there. See OVERREAD_OIDC_ASK_ALWAYS.")
        wanted = self._settings.oidc_claim
        if not (claims.keys() & {wanted, wanted.partition(".")[0]}) and "userinfo_endpoint" in self._about:
            bearer = {"Authorization": f"Bearer {tokens.get('access_token')}"}
            more = self._call("GET", self._address("userinfo_endpoint"), headers=bearer)
            if more.get("sub") != claims["sub"]:
                raise Refused("token", "The UserInfo endpoint told of another person than the ID token.")
            return more | claims
        return claims

    def _address(self, name: str) -> str:
        if not is_private_way(address := str(self._about.get(name))):
            raise Refused("provider", f"The provider's {name} is missing, or is not https.")
        return address

    def _call(self, method: str, address: str, **call: Any) -> dict[str, Any]:
        try:
            by_proxy = httpx.URL(address).host not in LOOPBACK
            answer = httpx.request(
                method, address, verify=self._trusted, timeout=_TIMEOUT_S, trust_env=by_proxy, **call
            )
            return dict(answer.raise_for_status().json())
        except httpx.HTTPStatusError as error:
            raise Refused("provider", f"{address} answered {error.response.status_code}.") from error
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, TypeError) as error:
            cause = error if isinstance(error, httpx.ConnectError) else type(error).__name__
            raise Refused("provider", f"{address} gave no usable answer ({cause}).") from error


def believed(id_token: str, keys: Any, issuer: str, client_id: str, nonce: str) -> Claims:
    """The token's claims, if the provider signed it for this client and this attempt, and it has not expired."""
    needed = jwt.JWTClaimsRegistry(
        leeway=_SKEW_S,
        iss={"essential": True, "value": issuer},
        aud={"essential": True, "value": client_id},
        nonce={"essential": True, "value": nonce},
        sub={"essential": True},
        exp={"essential": True},
        azp={"value": client_id},
    )
    registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
    try:
        signing: Any = {"keys": [key for key in keys["keys"] if key.get("use", "sig") == "sig"]}
        claims = jwt.decode(id_token, KeySet.import_key_set(signing), registry=registry).claims
        needed.validate(claims)
    except (JoseError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise Refused("token", f"The ID token was not accepted ({type(error).__name__}).") from error
    return claims
