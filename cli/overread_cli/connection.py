"""A command's way to the gateway, which outlasts the death of any service."""

import fcntl
import os
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import IO, Self, TypeVar

import httpx

from overread.errors import OverreadError, WrongCall
from overread.home import home
from overread_cli.stack import rendezvous
from overread_cli.stack.processes import python
from overread_client import Client, GatewayError
from overread_client.trust import pinned

T = TypeVar("T")
R = TypeVar("R")

_PATIENCE_S = 90  # with a gateway that has answered before
_FIRST_CALL_S = 5
_CALLS_AT_ONCE = 4
_RESULTS_AT_ONCE = 100


def remote_key(url: str) -> str:
    key = os.environ.get("OVERREAD_API_KEY", "").strip()
    if not (key and key.isascii() and url.startswith(("http://", "https://"))):
        raise WrongCall("OVERREAD_URL must start with http:// or https://, and needs OVERREAD_API_KEY.")
    return key


class Connection:
    """To `OVERREAD_URL`, else to the stack that runs in the home folder, else to a temporary one.

    `port` and `expected` are for a temporary stack: see `supervise`.
    """

    def __init__(self, expected: Sequence[str] = (), port: int = 0, local: bool = False) -> None:
        self._remote = None if local else os.environ.get("OVERREAD_URL")
        self._arguments = (str(port), *expected)
        self._guard = threading.Lock()
        self._client: Client | None = None
        self._address: rendezvous.Address | None = None
        self._membership: IO[bytes] | None = None
        self._started: subprocess.Popen[bytes] | None = None
        self._answered = self._closed = False
        self.url = self._remote or ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        if self._client:
            self._client.close()
        if self._membership:
            self._membership.close()
        while self._started and self._started.poll() is None and not rendezvous.is_held(rendezvous.CLIENTS):
            time.sleep(0.02)
        if self._started and rendezvous.is_held(rendezvous.CLIENTS):
            # Either the stack is stopping, and holds the lock alone, or another command is using it.
            waited = rendezvous.lock(rendezvous.CLIENTS, fcntl.LOCK_SH)
            assert waited
            waited.close()
            if not rendezvous.is_held(rendezvous.STACK):
                self._started.wait()

    def call(self, request: Callable[[Client], T]) -> T:
        """Make a request, and make it again until the gateway is back."""
        failing_since = None
        while True:
            client = self._connect()
            try:
                result = request(client)
            except (httpx.TransportError, GatewayError) as error:
                refused = error.status if isinstance(error, GatewayError) else None
                if refused == 429 and not self._closed:  # a full queue empties, however long that takes
                    failing_since = None
                    time.sleep(1)
                    continue
                # A restarted stack has a new key for its commands.
                if refused not in (None, 502, 503, 504) and (refused != 401 or self._remote):
                    raise
                if "CERTIFICATE_VERIFY_FAILED" in str(error) and self._remote:
                    advice = "Set OVERREAD_TLS_CA to its authority's PEM file, and use a name that it holds."
                    raise WrongCall(f"The certificate of {self.url} is not trusted: {error}. {advice}") from error
                failing_since = failing_since or time.monotonic()
                if refused == 401 and self._client is client and self._address == rendezvous.published():
                    advice = "Start the services again, or set OVERREAD_URL and OVERREAD_API_KEY."
                    raise WrongCall(f"The key {rendezvous.LOCAL_KEY!r} has been revoked. {advice}") from error
                patience = _FIRST_CALL_S if self._remote and not self._answered else _PATIENCE_S
                if self._closed or time.monotonic() - failing_since > patience:
                    raise OverreadError(f"The gateway at {self.url} does not answer: {error}") from error
                time.sleep(0.2)
                if self._client is client and not self._remote:
                    self._client = None
            else:
                self._answered = True
                return result

    def stream(self, request: Callable[[Client], Iterator[T]]) -> Iterator[T]:
        """A request's results as they come. If it breaks off it is made again, and must give the same ones."""
        results: Iterator[T] | None = None
        given = 0

        def next_few(client: Client) -> list[T]:
            nonlocal results
            going, results = results or islice(request(client), given, None), None
            few = list(islice(going, _RESULTS_AT_ONCE))
            results = going
            return few

        while few := self.call(next_few):
            given += len(few)
            yield from few

    def each(self, request: Callable[[Client, T], R], items: Iterable[T]) -> Iterator[R]:
        """Make a request for each item, a few at a time, and give the results in order."""
        pool = ThreadPoolExecutor(_CALLS_AT_ONCE)
        pending: deque[Future[R]] = deque()

        def call(item: T) -> R:
            return self.call(lambda client: request(client, item))

        try:
            for item in items:
                pending.append(pool.submit(call, item))
                if len(pending) > 2 * _CALLS_AT_ONCE:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _connect(self) -> Client:
        with self._guard:
            if client := self._client:
                return client
            if self._remote:
                key, trusted = remote_key(self._remote), None
            else:
                address = self._address = self._local_stack()
                self.url, key, trusted = address.url, address.key, pinned(address.certificate)
            client = self._client = Client(self.url, key, ca=trusted)
            return client

    def _local_stack(self) -> rendezvous.Address:
        self._membership = self._membership or rendezvous.lock(rendezvous.CLIENTS, fcntl.LOCK_SH)
        log = home() / rendezvous.LOG
        while True:
            if rendezvous.is_held(rendezvous.STACK):
                if address := rendezvous.published():
                    return address
            elif self._started and (self._started.poll() or 0) > 0:
                last_words = log.read_text().splitlines()[-1:]
                raise OverreadError(" ".join(["The services could not start.", *last_words]))
            elif self._started is None or self._started.poll() is not None:
                with log.open("ab") as output:
                    self._started = subprocess.Popen(
                        python("overread_cli.stack", *self._arguments),
                        stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True,
                    )  # fmt: skip
            time.sleep(0.02)


def ask(routes: Callable[[Client], R], request: Callable[[R], T]) -> T:
    """A command's one request, through a group of routes such as `Dicom`."""
    with Connection() as gateway:
        return gateway.call(lambda client: request(routes(client)))
