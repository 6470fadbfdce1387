"""The supervisor's few steps on the record, in a short-lived process so that it keeps none of their memory."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from overread_cli.stack.processes import die_with_parent
from overread_cli.stack.rendezvous import LOCAL_KEY


class Opened(NamedTuple):
    key: str
    certificate: str | None
    invitation: str | None  # the path of a link, until there is an admin


def open_home(invite: bool) -> Opened:
    """Migrate the record, check the settings, and make the commands' key."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), die_with_parent) as apart:
        return apart.submit(_open, invite).result()


def _open(invite: bool) -> Opened:
    from overread_runtime import tls
    from overread_runtime.backends import open_backends
    from overread_runtime.record.keys import replace_key
    from overread_runtime.record.people import invite_first_admin

    backends = open_backends()
    if certificate := backends.settings.tls_cert:
        tls.Identity(backends.settings)  # says now what is wrong with it
    with backends.record.write() as db:
        key = replace_key(db, "admin", LOCAL_KEY)
        invitation = invite_first_admin(db) if invite else None
    backends.record.close()
    return Opened(key, certificate, invitation)
