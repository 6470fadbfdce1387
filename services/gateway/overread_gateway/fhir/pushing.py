"""Send readings to a FHIR server. Each is one transaction, made from the reading as it stands by then."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote_plus

from pydantic import field_validator
from pydantic_core import to_json

from overread.errors import WrongCall
from overread_client.health_record import FHIR_JSON, Naming
from overread_client.schemas import Text
from overread_gateway.context import Context
from overread_gateway.deliveries import calling
from overread_gateway.deliveries.senders import NotSent, Send, Skipped, TryAgain, Undeliverable, Unreachable, reading_of
from overread_gateway.fhir.bundles import bundle_of, search_for
from overread_gateway.fhir.reports import Report
from overread_gateway.fhir.resources import entries, objects
from overread_runtime.record.database import AnyRow

_MOST_BYTES = 2**22
_EARLY_S = 30  # a token is renewed so long before it expires

_tokens: dict[str, tuple[object, float, str]] = {}  # by destination: for which settings, until when, and the header


class Options(calling.Options, Naming):
    """With `token_url`, the secret is that of an OAuth client. Otherwise it is a bearer token, or a whole header."""

    token_url: Text | None = None
    client_id: Text | None = None
    scope: Text | None = None

    @field_validator("token_url")
    @classmethod
    def _is_url(cls, url: str) -> str:
        return str(calling.check_address(url))


def check(address: str, secret: str | None) -> str | None:
    if calling.check_address(address).query:
        raise WrongCall("A FHIR server's address is its base, such as https://ehr.example.org/fhir, with no query.")
    return secret


@contextmanager
def connect(gateway: Context, destination: AnyRow) -> Iterator[Send]:
    options = Options(**destination.options)

    def call(method: str, url: str, **request: Any) -> calling.Answer:
        headers = {"Content-Type": FHIR_JSON, "Accept": FHIR_JSON, "Prefer": "return=minimal"}
        if destination.secret:
            headers["Authorization"] = _authorization(line, destination, options)
        try:
            return line.call(method, url, _MOST_BYTES, headers=headers, **request)
        except Unreachable:
            _tokens.pop(destination.id, None)  # it may have been revoked
            raise

    def look_up(kind: str, system: str, value: str) -> str | None:
        """Some servers store a search as the reference instead of resolving it, and some ignore its terms."""
        answer = call("GET", f"{destination.address.rstrip('/')}/{search_for(kind, system, value)}")
        _check_bundle(answer)
        found = {
            f"{kind}/{resource.get('id')}"
            for resource, _ in entries([answer.json])
            for each in objects(resource.get("identifier"))
            if (resource.get("resourceType"), each.get("system"), each.get("value")) == (kind, system, value)
        }
        if kind == "Patient" and len(found) != 1:  # they may yet be registered, or merged
            raise TryAgain(f"It has {len(found)} Patients with the reading's identifier.")
        return found.pop() if len(found) == 1 else None

    def send(delivery: AnyRow) -> None:
        reading = reading_of(gateway, delivery)
        if not reading["patient"]:
            raise Skipped("The reading names no patient.")
        with gateway.record.read() as db:
            report = Report.of(db, reading)
        bundle = bundle_of(report, options, "transaction", look_up)
        _check_parts(call("POST", destination.address, content=to_json(bundle)))

    with calling.open_line(options) as line:
        yield send


def _authorization(line: calling.Line, destination: AnyRow, options: Options) -> str:
    secret: str = destination.secret
    if options.token_url is None:
        return secret if " " in secret else f"Bearer {secret}"
    settings = (destination.address, secret, options)
    given_for, until, header = _tokens.get(destination.id, (None, 0, ""))
    if given_for == settings and time.monotonic() < until:
        return header
    form = {"grant_type": "client_credentials"} | ({"scope": options.scope} if options.scope else {})
    try:
        answer = line.call(
            "POST", options.token_url, data=form, auth=(quote_plus(options.client_id or ""), quote_plus(secret))
        )
    except Unreachable as error:
        raise Unreachable(f"No token was given. {error}") from None
    if not (answer.is_success and isinstance(token := answer.json.get("access_token"), str)):
        raise Unreachable(f"No token was given. It answered {answer.status}.")
    lasts_s = 0.0
    with suppress(TypeError, ValueError):
        lasts_s = float(answer.json.get("expires_in", 0))
    _tokens[destination.id] = settings, time.monotonic() + lasts_s - _EARLY_S, f"Bearer {token}"
    return f"Bearer {token}"


def _check_bundle(answer: calling.Answer) -> None:
    if not answer.is_success:
        raise _fault(str(answer.status), answer.json)
    if answer.json.get("resourceType") != "Bundle":  # a sign-in page answers 200 too
        raise Unreachable(f"It answered {answer.status}, but not as a FHIR server does. Is the address its base?")


def _check_parts(answer: calling.Answer) -> None:
    """A server may run a transaction as a batch, and fail only a part."""
    _check_bundle(answer)
    for response in objects([entry.get("response") for entry in objects(answer.json.get("entry"))]):
        if not (status := str(response.get("status"))[:3]).startswith("2"):
            raise _fault(status, response.get("outcome"))


def _fault(status: str, outcome: object) -> NotSent:
    if status.startswith("5") or status == "409":
        return TryAgain(f"It answered {status}.")
    return Undeliverable(f"It answered {status}. {_told(outcome)}".strip())


def _told(outcome: object) -> str:
    """It may name the patient. It is kept only on the delivery, which is erased with its reading."""
    issues = objects(outcome.get("issue")) if isinstance(outcome, dict) else []
    details = (each.get("diagnostics") or each.get("details") or each.get("code") for each in issues)
    return " ".join(str(each.get("text", "") if isinstance(each, dict) else each) for each in details)
