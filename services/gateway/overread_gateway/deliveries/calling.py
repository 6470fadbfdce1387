"""HTTP to an address that an admin has allowed, and to no other: no redirect is followed and no proxy is used."""

import json
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, NamedTuple

import httpx
from pydantic import Field, field_validator

from overread.errors import WrongCall
from overread_client.schemas import Request
from overread_client.trust import verifying
from overread_gateway.deliveries.senders import Unreachable

_NOT_NOW = (401, 403, 408, 410, 429, 502, 503, 504)  # these would meet any delivery


class Options(Request):
    ca: str | None = Field(
        None, max_length=2**18, description="Certificates to trust in place of the system's, as PEM."
    )
    timeout_s: float = Field(20, gt=0, le=300)

    @field_validator("ca")
    @classmethod
    def _is_pem(cls, ca: str | None) -> str | None:
        try:
            _trusting(ca)
        except (ssl.SSLError, TypeError, ValueError):
            raise ValueError("it must be the text of a PEM file with certificates") from None
        return ca


class Answer(NamedTuple):
    status: int
    body: bytes  # cut off past the most that was asked for

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def json(self) -> dict[str, Any]:
        """Empty unless the body is a JSON object."""
        with suppress(ValueError, RecursionError):
            if isinstance(found := json.loads(self.body), dict):
                return found
        return {}


def check_address(address: str) -> httpx.URL:
    try:
        url = httpx.URL(address)
        url.host.encode("idna")
    except (httpx.InvalidURL, ValueError):
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or " " in address or not 0 < (url.port or 1) < 2**16:
        raise WrongCall("The address must be a URL that starts with https:// or http://.")
    if url.userinfo or url.fragment:
        raise WrongCall("The address must hold no password and no #. Give a secret instead.")
    return url


@lru_cache(maxsize=32)
def _trusting(ca: str | None) -> ssl.SSLContext:
    return verifying(ca_text=ca)


class Line:
    def __init__(self, client: httpx.Client, timeout_s: float) -> None:
        self._client, self._timeout_s = client, timeout_s

    def call(self, method: str, url: str, most: int = 2**16, **request: Any) -> Answer:
        """Raises `Unreachable` for whatever is not about this one request."""
        until, body = time.monotonic() + self._timeout_s, bytearray()
        try:
            with self._client.stream(method, url, **request) as response:
                for piece in response.iter_raw():
                    body += piece
                    if time.monotonic() > until:
                        raise httpx.ReadTimeout("")
                    if len(body) > most:
                        break
        except httpx.TimeoutException:
            raise Unreachable(f"It did not answer within {self._timeout_s:g} s.") from None
        except httpx.ConnectError as error:
            raise Unreachable(f"No connection could be made: {error}") from None
        except httpx.HTTPError as error:
            raise Unreachable(f"The connection broke ({type(error).__name__}).") from None
        if 300 <= response.status_code < 400:
            raise Unreachable(f"It answered {response.status_code}. No redirect is followed: give the final address.")
        if response.status_code in _NOT_NOW:
            wait = response.headers.get("retry-after", "")
            raise Unreachable(f"It answered {response.status_code}.", int(wait[:9]) if wait.isdecimal() else 0)
        return Answer(response.status_code, bytes(body))


@contextmanager
def open_line(options: Options) -> Iterator[Line]:
    with httpx.Client(
        verify=_trusting(options.ca),
        timeout=httpx.Timeout(options.timeout_s, connect=min(options.timeout_s, 5)),
        headers={"User-Agent": "Overread", "Accept-Encoding": "identity"},  # so that `most` bounds the memory
        follow_redirects=False,
        trust_env=False,
    ) as client:
        yield Line(client, options.timeout_s)
