"""How a supervisor and its clients find each other through the home folder.

The supervisor holds `stack.lock` and publishes `gateway.json`. Each client holds `clients.lock`
shared, and a temporary stack stops once none does. The system frees a lock whose holder is killed.
"""

import fcntl
import json
import os
from dataclasses import asdict, dataclass, field
from typing import IO

from overread.home import home

STACK, CLIENTS, LOG = "stack.lock", "clients.lock", "stack.log"
DEFAULT_PORT = 8750
LOCAL_KEY = "commands on this machine"


@dataclass(frozen=True)
class Address:
    url: str
    key: str
    pid: int
    temporary: bool
    settings: dict[str, str] = field(default_factory=dict)  # those that the supervisor chose

    @property
    def certificate(self) -> str | None:
        return self.settings.get("OVERREAD_GATEWAY_CERT")


def lock(name: str, mode: int) -> IO[bytes] | None:
    """The locked file, to be closed to release it. None if LOCK_NB finds it taken."""
    file = (home() / name).open("ab")
    try:
        fcntl.flock(file, mode)
    except BlockingIOError:
        file.close()
        return None
    return file


def is_held(name: str) -> bool:
    file = lock(name, fcntl.LOCK_EX | fcntl.LOCK_NB)
    if file:
        file.close()
    return file is None


def publish(address: Address) -> None:
    draft = home() / "gateway.json.new"
    with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        json.dump(asdict(address), file)
    draft.replace(home() / "gateway.json")


def withdraw() -> None:
    (home() / "gateway.json").unlink(missing_ok=True)


def published() -> Address | None:
    try:
        return Address(**json.loads((home() / "gateway.json").read_text()))
    except FileNotFoundError:
        return None
