"""The gateway's thread that finishes erasures, applies retention and keeps the ledger complete."""

import logging
import threading
import time
from collections.abc import Callable

from overread_gateway.erasure import finishing, ledger, retention, strays
from overread_gateway.erasure.starting import replay
from overread_runtime.backends import Backends
from overread_runtime.outages import as_outage

_TICK_S, _RETRY_S, _HOUR_S = 2.0, 30.0, 3600.0

log = logging.getLogger(__name__)


class Keeper:
    def __init__(self, backends: Backends) -> None:
        self._backends, self._woken, self._stopped = backends, threading.Event(), False
        self._after = ""  # how far retention has come
        # Each chore gives the seconds until its next turn.
        self._turns: dict[Callable[[], float], float] = dict.fromkeys((self._ledger, self._expire, self._finish), 0)
        self._turns[self._collect] = time.monotonic() + _HOUR_S

    def start(self) -> None:
        """A record that was put back by other means than `overread restore` repeats its erasures before it serves."""
        self._take(self._repeat)
        threading.Thread(target=self._work, daemon=True).start()

    def stop(self) -> None:
        self._stopped = True
        self._woken.set()

    def finish_now(self) -> None:
        self._turns[self._finish] = 0
        self._woken.set()

    def expire_now(self) -> None:
        self._turns[self._expire] = 0
        self.finish_now()

    def _work(self) -> None:
        while not self._stopped:
            self._woken.clear()
            for chore in [chore for chore, turn in self._turns.items() if turn <= time.monotonic()]:
                self._take(chore)
            self._woken.wait(min(self._turns.values()) - time.monotonic())

    def _take(self, chore: Callable[[], float]) -> None:
        self._turns[chore] = float("inf")
        try:
            pause = chore()
        except Exception as error:
            if as_outage(error):
                pause = _TICK_S  # readiness reports it
            else:
                log.exception("The chore %s broke off.", chore.__name__)
                pause = _RETRY_S
        self._turns[chore] = min(self._turns[chore], time.monotonic() + pause)

    def _finish(self) -> float:
        if (due := finishing.next_due(self._backends)) is None:
            return _TICK_S
        if due > time.time():
            return min(due - time.time(), _TICK_S)
        finishing.advance(self._backends)
        return 1.0

    def _ledger(self) -> float:
        ledger.write_everywhere(self._backends)
        return _HOUR_S

    def _repeat(self) -> float:
        if entries := [entry for copy in ledger.own_copies(self._backends) for entry in copy.entries()]:
            with self._backends.record.write() as db:
                if repeated := len(replay(db, entries)):
                    log.warning("The record is older than %d of the ledger's erasures. They are repeated.", repeated)
        return _HOUR_S

    def _expire(self) -> float:
        self._after = retention.apply(self._backends.record, self._after) or ""
        return 0.1 if self._after else _HOUR_S

    def _collect(self) -> float:
        strays.collect(self._backends, time.time())
        return 24 * _HOUR_S
