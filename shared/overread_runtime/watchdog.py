"""Bound a worker's time and memory from within, since a process of its own for each job would cost more than most."""

import faulthandler
import os
import resource
import threading
import time
from collections.abc import Callable

_TICK_S = 1.0
_FROZEN_S = 30.0  # native code has kept the interpreter for so long that its job's lease is lost anyway
_SHARE_OF_MEMORY = 0.8


def limit_memory(megabytes: int | None) -> int:
    """Make an allocation beyond the limit fail, before the system has to kill some process. Gives it in MiB."""
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = resource.getrlimit(resource.RLIMIT_DATA)
    wanted = megabytes * 2**20 if megabytes else int(machine * _SHARE_OF_MEMORY)
    most = min([wanted, *(limit for limit in limits if limit != resource.RLIM_INFINITY)])
    resource.setrlimit(resource.RLIMIT_DATA, (most, limits[1]))
    return most // 2**20


class Watchdog:
    """Ends the process when a deadline passes, after `last_words`. A thread cannot be stopped in any other way."""

    def __init__(self, last_words: Callable[[], object]) -> None:
        self._last_words = last_words
        self._deadline: float | None = None

    def allow(self, seconds: float | None) -> None:
        self._deadline = seconds and time.monotonic() + seconds

    def start(self) -> None:
        faulthandler.enable()  # a crash leaves its stack in the log, with no values
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while (deadline := self._deadline) is None or time.monotonic() < deadline:
            faulthandler.dump_traceback_later(_FROZEN_S, exit=True)  # its thread needs no interpreter
            time.sleep(_TICK_S)
        try:
            faulthandler.dump_traceback()
            self._last_words()
        finally:
            os._exit(1)
