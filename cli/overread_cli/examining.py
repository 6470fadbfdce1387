"""Find out how an installation is: from its gateway if that answers, and else from its stores."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

import httpx

from overread.errors import WrongCall
from overread.home import home
from overread_cli.connection import remote_key
from overread_cli.stack import rendezvous
from overread_client import Client, GatewayError
from overread_client.administration import System
from overread_client.trust import pinned

if TYPE_CHECKING:
    from overread_runtime.settings import Settings

_PATIENCE_S = 4  # a gateway gives each of its checks three
_COLD_S = 10  # each check first loads its client, and connects
_ON_THEIR_OWN = ("OVERREAD_REDIS_URL", "OVERREAD_GATEWAY_URL", "OVERREAD_CLASSIFY_ADDRESS")


def examine() -> System:
    if url := os.environ.get("OVERREAD_URL"):
        with Client(url, remote_key(url), _PATIENCE_S) as client:
            try:
                return _asked(client)
            except (httpx.TransportError, _Unable):
                return _from_afar(client, url)
    running = rendezvous.published() if home(create=False).is_dir() and rendezvous.is_held(rendezvous.STACK) else None
    if running is None:
        return _from_the_stores(_gateway_answers)
    os.environ.update(running.settings, OVERREAD_GATEWAY_URL=running.url)
    with Client(running.url, running.key, _PATIENCE_S, ca=pinned(running.certificate)) as client:
        try:
            return _asked(client)
        except httpx.TransportError:
            return _from_the_stores(lambda _: False)
        except _Unable:
            return _from_the_stores(lambda _: True)


class _Unable(Exception):
    """The gateway, or a proxy before it, answers with a fault of its own."""


def _asked(client: Client) -> System:
    try:
        system = client.system()
    except GatewayError as error:
        raise error if error.status < 500 else _Unable from None
    return system.model_copy(update={"services": {"gateway": True, **system.services}})


def _gateway_answers(settings: "Settings") -> bool:
    with Client(settings.gateway_url, "none", _PATIENCE_S, ca=pinned(settings.gateway_cert)) as client:
        client.probe("healthz")
    return True


def _from_afar(client: Client, url: str) -> System:
    """No key can be checked while the record is down, but readiness needs none."""
    try:
        client.probe("readyz")
        up, cause = True, "It was too slow to tell more."
    except GatewayError as error:
        up, cause = error.code != "http-error", str(error)
    except httpx.TransportError as error:
        up, cause = False, f"{error or type(error).__name__}. Run this where it runs, to see its stores."
    problem = f"The gateway at {url} {'cannot work' if up else 'does not answer'}. {cause}"
    return System(version="", services={"gateway": up}, queues=[], workers=[], problems=[problem])


def _from_the_stores(gateway: Callable[["Settings"], bool]) -> System:
    from pydantic import ValidationError

    from overread_runtime.backends import open_store
    from overread_runtime.checks import checks_of
    from overread_runtime.checkup import Checkup
    from overread_runtime.record import Record
    from overread_runtime.record.database import Conflict
    from overread_runtime.record.schema import REVISION
    from overread_runtime.settings import Settings, explain

    try:
        settings = Settings()
    except ValidationError as error:
        raise WrongCall(explain(error)) from error

    def record() -> Record:
        opened = Record(settings.database_url, as_it_is=True)
        if opened.revision() != REVISION:
            raise Conflict("The record is not yet this release's. `overread upgrade` migrates it.")
        return opened

    checks = checks_of(settings, record, lambda: open_store(settings))
    folder = home(create=False)
    if not (settings.database_url or (folder / "record.sqlite").exists()):  # to open it would be to make it
        del checks["record"], checks["deliveries"]
    if not (settings.s3_url or (folder / "artifacts").exists()):
        del checks["store"]
    if any(map(os.environ.get, _ON_THEIR_OWN)):
        return Checkup(settings, {"gateway": lambda: gateway(settings), **checks}, since=0)(_COLD_S)
    system = Checkup(settings, {name: checks[name] for name in ("record", "store") if name in checks}, since=0)(_COLD_S)
    stopped = f"Overread is not running on {folder}. `overread up` starts it."
    changes = {"services": {"gateway": False, **system.services}, "problems": [stopped, *system.problems]}
    return system.model_copy(update=changes)
