"""Find out how an installation is: from its gateway if that answers, and else from its stores."""

import os

import httpx

from overread.errors import WrongCall
from overread.home import home
from overread_cli.connection import remote_key
from overread_cli.stack import rendezvous
from overread_client import Client, GatewayError
from overread_client.administration import System
from overread_client.trust import pinned

_PATIENCE_S = 4  # a gateway gives each of its checks three
_COLD_S = 10  # each check first loads its client, and connects
_ON_THEIR_OWN = ("OVERREAD_REDIS_URL", "OVERREAD_GATEWAY_URL", "OVERREAD_CLASSIFY_ADDRESS")


def examine() -> System:
    if url := os.environ.get("OVERREAD_URL"):
        with Client(url, remote_key(url), _PATIENCE_S) as client:
            return _asked(client) or _from_afar(client, url)
    running = rendezvous.published() if home(create=False).is_dir() and rendezvous.is_held(rendezvous.STACK) else None
    if running:
        with Client(running.url, running.key, _PATIENCE_S, ca=pinned(running.certificate)) as client:
            if system := _asked(client):
                return system
    return _from_the_stores(running)


def _asked(client: Client) -> System | None:
    try:
        system = client.system()
    except (httpx.TransportError, GatewayError) as error:
        if isinstance(error, GatewayError) and error.status < 500:
            raise
        return None
    return system.model_copy(update={"services": {"gateway": True, **system.services}})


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


def _from_the_stores(running: rendezvous.Address | None) -> System:
    from pydantic import ValidationError

    from overread_runtime.backends import open_store
    from overread_runtime.checks import checks_of
    from overread_runtime.checkup import Checkup
    from overread_runtime.record import Record
    from overread_runtime.record.database import Conflict
    from overread_runtime.record.schema import REVISION
    from overread_runtime.settings import Settings, explain

    if running:
        os.environ.update(running.settings, OVERREAD_GATEWAY_URL=running.url)
    try:
        settings = Settings()
    except ValidationError as error:
        raise WrongCall(explain(error)) from error

    def gateway() -> bool:
        with Client(settings.gateway_url, "none", _PATIENCE_S, ca=pinned(settings.gateway_cert)) as client:
            client.probe("healthz")
        return True

    def record() -> Record:
        opened = Record(settings.database_url, as_it_is=True)
        if opened.revision() != REVISION:
            raise Conflict("The record is not yet this release's. `overread upgrade` migrates it.")
        return opened

    checks = checks_of(settings, record, lambda: open_store(settings))
    folder = home(create=False)
    for name, elsewhere, here in (
        ("record", settings.database_url, "record.sqlite"),
        ("store", settings.s3_url, "artifacts"),
    ):
        if not (elsewhere or (folder / here).exists()):  # to open it would be to make it
            del checks[name]
    if any(map(os.environ.get, _ON_THEIR_OWN)):
        return Checkup(settings, {"gateway": gateway, **checks}, since=0)(_COLD_S)
    system = Checkup(settings, {name: checks[name] for name in ("record", "store") if name in checks}, since=0)(_COLD_S)
    stopped = f"Overread is not running on {folder}. `overread up` starts it."
    changes = {"services": {"gateway": False, **system.services}, "problems": [stopped, *system.problems]}
    return system.model_copy(update=changes)
