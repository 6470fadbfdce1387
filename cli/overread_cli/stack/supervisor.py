"""Own a home folder and a port, and keep the services running until it is time to stop."""

import fcntl
import os
import signal
import socket
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path

from overread.errors import OverreadError, WrongCall
from overread.home import home
from overread_cli.stack import rendezvous
from overread_cli.stack.opening import open_home
from overread_cli.stack.services import Services
from overread_client.trust import LOOPBACK, pinned
from overread_runtime.logs import start_logging

_TICK_S, _RESTING_TICK_S = 0.05, 0.2  # while somebody waits for a start or a stop, and otherwise
_ALWAYS = ("preprocess-quick", "features-quick", "capture")


def supervise(
    port: int,
    temporary: bool = False,
    expected: Collection[str] = (),
    on_ready: Callable[[str, str | None], None] | None = None,
    host: str = "127.0.0.1",
) -> None:
    """Run until a signal or, if `temporary`, until no client is left. `expected` queues get a worker at once."""
    start_logging("supervisor")
    signalled: list[int] = []
    with ExitStack() as held:
        if not held.enter_context(_own_home(temporary)):
            return
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, lambda number, _: signalled.append(number))
        key, certificate, invitation = open_home(invite=on_ready is not None)
        if not certificate and host not in LOOPBACK:
            raise WrongCall(f"Other machines can reach {host}, so it needs OVERREAD_TLS_CERT and OVERREAD_TLS_KEY.")
        listener = held.enter_context(_listen(host, port))
        here = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        url = f"{'https' if certificate else 'http'}://{here}:{listener.getsockname()[1]}"
        short = None if len(tempfile.gettempdir()) < 60 else "/tmp"  # a socket's path has about 100 bytes
        sockets = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="overread-", dir=short)))
        stack = Services(listener, url, sockets, () if temporary else _ALWAYS, expected)
        held.callback(stack.stop)
        rendezvous.publish(rendezvous.Address(url, key, os.getpid(), temporary, stack.settings))
        held.callback(rendezvous.withdraw)
        while not signalled:
            stack.tend()
            if temporary and (broken := stack.broken()):  # nobody watches its log, so a command would wait forever
                raise OverreadError(f"The {broken[0]} process keeps failing. See {home() / rendezvous.LOG}.")
            if on_ready and _is_ready(url, certificate):
                on_ready(url, invitation)
                on_ready = None
            # Holding this lock keeps a new client from joining a stack that is stopping.
            if temporary and (alone := rendezvous.lock(rendezvous.CLIENTS, fcntl.LOCK_EX | fcntl.LOCK_NB)):
                held.close()
                alone.close()
                return
            time.sleep(_TICK_S if temporary or on_ready else _RESTING_TICK_S)


@contextmanager
def _own_home(temporary: bool) -> Iterator[bool]:
    """Become the home's one supervisor. A temporary stack gives way to any other."""
    deadline = time.monotonic() + (0.3 if temporary else 15)
    while not (lock := rendezvous.lock(rendezvous.STACK, fcntl.LOCK_EX | fcntl.LOCK_NB)):
        other = rendezvous.published()
        if temporary and time.monotonic() > deadline:
            yield False
            return
        if other and not temporary and rendezvous.is_held(rendezvous.STACK):
            if other.temporary:
                with suppress(ProcessLookupError):
                    os.kill(other.pid, signal.SIGTERM)
            elif time.monotonic() > deadline - 13:
                raise OverreadError(f"Overread is already running on {home()}, at {other.url}.")
        elif time.monotonic() > deadline:
            raise OverreadError(f"Another process holds {home() / rendezvous.STACK}.")
        time.sleep(_TICK_S)
    with lock:
        rendezvous.withdraw()
        yield True


def _listen(host: str, port: int) -> socket.socket:
    """The supervisor keeps the socket, so calls wait for a restarting gateway instead of failing."""
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise OverreadError(f"Port {port} cannot be used ({error.strerror}). Choose another with --port.") from error


def _is_ready(url: str, certificate: str | None) -> bool:
    at = url.partition("//")[2]
    connection = (
        HTTPSConnection(at, timeout=1, context=pinned(certificate)) if certificate else HTTPConnection(at, timeout=1)
    )
    try:
        connection.request("GET", "/readyz")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()
