"""Who has signed a call to a CDS Hooks service."""

import hashlib
import json
import threading
import time
from typing import Any
from urllib.parse import unquote

from fastapi import HTTPException
from joserfc import jws, jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from pydantic_core import from_json, to_json
from sqlalchemy import delete, insert, select
from sqlalchemy.exc import IntegrityError

from overread.errors import WrongCall
from overread_gateway.deliveries.calling import Options, open_line
from overread_gateway.deliveries.senders import Unreachable
from overread_runtime.record import Record
from overread_runtime.record.database import AnyRow
from overread_runtime.record.keys import Caller
from overread_runtime.record.schema import cds_callers, cds_tokens

_ALGORITHMS = [f"{family}{bits}" for family in ("ES", "RS", "PS") for bits in (256, 384, 512)]
_LONGEST_S = 3600  # that a token may still last, since it is remembered for as long
_CLOCKS_APART_S, _EARLY_S = 5, 60
_KEYS_LAST_S, _ASK_AGAIN_S = 300, 5
_RSA_BITS = 2048
_MALFORMED = (JoseError, ValueError, TypeError, KeyError, AttributeError, AssertionError, RecursionError)

_published: dict[str, tuple[float, KeySet | None]] = {}  # by caller: when they were asked for, and its keys
_asking = threading.Lock()


def public_keys(jwks: dict[str, Any]) -> KeySet:
    """A JWK Set, or one key. Keys of other types, or for encryption, are left out."""
    try:
        given = from_json(to_json(jwks.get("keys", [jwks])))  # what cannot be stored fails here
        if any("d" in key or "k" in key for key in given):
            raise WrongCall("Give the caller's public keys only. These hold a private or a shared one.")
        signing = [key for key in given if key["kty"] in ("EC", "RSA") and key.get("use", "sig") == "sig"]
        if any(key["kty"] == "RSA" and 6 * len(key["n"]) < _RSA_BITS for key in signing):
            raise WrongCall(f"An RSA key needs {_RSA_BITS} bits or more.")
        return KeySet.import_key_set({"keys": signing})
    except WrongCall:
        raise
    except _MALFORMED:
        raise WrongCall("The keys must be a JWK Set with an EC or an RSA key.") from None


def _refusal(why: str) -> HTTPException:
    return HTTPException(401, f"The token is refused: {why}.", {"WWW-Authenticate": 'Bearer error="invalid_token"'})


def signed_caller(record: Record, token: str, path: str) -> Caller:
    """The token is spent by this."""
    try:
        unchecked = jws.extract_compact(token.encode())
        header, issuer = unchecked.headers(), str(json.loads(unchecked.payload)["iss"])
    except _MALFORMED:
        raise _refusal("it is no signed JWT with an `iss`") from None
    with record.read() as db:
        caller = db.execute(select(cds_callers).where(cds_callers.c.issuer == issuer)).first()
    if caller is None:
        raise _refusal("its issuer is not a caller that an admin has added")
    if (published_at := caller.settings["jwks_url"]) and header.get("jku", published_at) != published_at:
        raise _refusal("its `jku` is not the address that an admin has set")
    keys = _keys_at(caller, header.get("kid")) if published_at else public_keys(caller.settings["jwks"])
    try:
        claims = jwt.decode(
            token, keys, registry=jws.JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        ).claims
    except _MALFORMED:
        raise _refusal("it is not signed with one of the caller's keys") from None
    _check_claims(claims, unquote(caller.settings["base_url"]) + path)
    _spend(record, caller.id, claims)
    models = caller.settings["models"]
    no_cohorts, its_models = (None, None) if models is None else (frozenset[str](), frozenset[str](models))
    return Caller(caller.id, "integration", caller.name, None, no_cohorts, its_models, rate=None, is_valid=True)


def _keys_at(caller: AnyRow, key_id: object) -> KeySet:
    """They are fetched again for a key that is not among them, but a stranger cannot have that done often."""
    with _asking:
        asked, keys = _published.get(caller.id, (-_KEYS_LAST_S, None))
        is_known = keys is not None and (key_id is None or any(key.kid == key_id for key in keys.keys))
        if is_due := time.monotonic() - asked > (_KEYS_LAST_S if is_known else _ASK_AGAIN_S):
            _published[caller.id] = time.monotonic(), keys
    if is_due:
        try:
            with open_line(Options(ca=caller.settings["ca"], timeout_s=5)) as line:
                keys = public_keys(line.call("GET", caller.settings["jwks_url"], 2**20).json)
        except (Unreachable, WrongCall):
            keys = None if is_known else keys  # or a key that was withdrawn would last as long as the outage
        _published[caller.id] = time.monotonic(), keys
    if keys is None:
        raise HTTPException(503, "The caller's published keys cannot be had.", {"Retry-After": str(_ASK_AGAIN_S)})
    return keys


def _check_claims(claims: dict[str, Any], called: str) -> None:
    now, audience = time.time(), claims.get("aud")
    times: list[Any] = [claims.get("exp"), claims.get("iat"), claims.get("nbf", 0)]
    expires, *starts = times
    if not all(type(each) in (int, float) for each in times) or not (claims.get("jti") and type(claims["jti"]) is str):
        raise _refusal("it needs `exp` and `iat` as numbers, and a `jti`")
    if not expires > now - _CLOCKS_APART_S:
        raise _refusal("it has expired")
    if not (expires < now + _LONGEST_S + _EARLY_S and all(start < now + _EARLY_S for start in starts)):
        raise _refusal("it is not valid yet, or lasts longer than an hour")
    named = {unquote(str(each)).rstrip("/") for each in (audience if isinstance(audience, list) else [audience])}
    service = called.removesuffix("/feedback") if not called.endswith("/cds-services/feedback") else called
    if not named & {called, service}:
        raise _refusal(f"its `aud` must be {called}")


def _spend(record: Record, caller_id: str, claims: dict[str, Any]) -> None:
    digest = hashlib.sha256(f"{caller_id} {claims['jti']}".encode(errors="replace")).hexdigest()
    try:
        with record.write() as db:
            db.execute(insert(cds_tokens).values(sha256=digest, expires=claims["exp"]))
            over = select(cds_tokens.c.sha256).where(cds_tokens.c.expires < time.time() - _LONGEST_S)
            db.execute(delete(cds_tokens).where(cds_tokens.c.sha256.in_(over.with_for_update(skip_locked=True))))
    except IntegrityError:
        raise _refusal("it has been used before") from None
