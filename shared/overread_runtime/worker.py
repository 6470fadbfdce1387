"""A worker's process: take tickets from its queues until it is told to stop."""

import argparse
import logging
import signal
import threading
import time
from collections.abc import Callable, Sequence

from redis import RedisError

from overread.learned import weights
from overread_runtime import heartbeats, tracing
from overread_runtime.backends import Backends
from overread_runtime.queues import Queues
from overread_runtime.record import Record, jobs
from overread_runtime.stage import BATCH_S, Handler, Stage
from overread_runtime.watchdog import limit_memory

_RENEW_S = jobs.LEASE_S / 5
_MOST_AT_ONCE = 32

log = logging.getLogger(__name__)


class _Worker:
    def __init__(self, name: str, lanes: Sequence[str], stage: Stage, queues: Queues) -> None:
        self._name, self._lanes, self._stage, self._queues = name, lanes, stage, queues
        self._busy = self._lost_redis = False

    def stop(self, *_: object) -> None:
        """The first signal lets the job in hand finish. A second hands it back."""
        if self._stage.stopping or not self._busy:
            raise SystemExit
        self._stage.stopping = True

    def work(self, idle_exit_s: float) -> None:
        most, worked = 1, time.monotonic()
        while not self._stage.stopping and time.monotonic() - worked < idle_exit_s:
            if tickets := self._take(most):
                self._busy, started = True, time.monotonic()
                self._stage.run(tickets)
                self._busy, worked = False, time.monotonic()
                if self._name != "train":
                    fitting = int(BATCH_S * len(tickets) / (worked - started))
                    most = max(1, min(fitting, 4 * most, _MOST_AT_ONCE))

    def _take(self, most: int) -> list[jobs.Ticket]:
        try:
            tickets, self._lost_redis = self._queues.take(self._name, self._lanes, most), False
        except RedisError:
            if not self._lost_redis:
                log.warning("The %s worker waits for Redis.", self._name)
            tickets, self._lost_redis = [], True
            time.sleep(0.5)
        return tickets

    def beat(self) -> None:
        heartbeats.beat(self._queues.redis, self._name, self._lanes, job.id if (job := self._stage.job) else None)


def _regularly(work: Callable[[], None]) -> None:
    """Each in a thread of its own, so that a Redis that hangs costs no lease."""

    def repeat() -> None:
        while True:
            work()
            time.sleep(_RENEW_S)

    threading.Thread(target=repeat, daemon=True).start()


def _await_orphans(record: Record, name: str, lanes: Sequence[str]) -> None:
    """Begin no long job just before that of a killed predecessor comes back. A living worker soon renews its lease."""
    with record.read() as db:
        unrenewed = jobs.leases(db, name, lanes)
    deadline = time.monotonic() + jobs.LEASE_S + 2
    while unrenewed and time.monotonic() < deadline:
        with record.read() as db:
            unrenewed &= jobs.leases(db, name, lanes)
        time.sleep(0.5)  # also for its ticket to arrive


def serve(name: str, make_handler: Callable[[Backends], Handler]) -> None:
    parser = argparse.ArgumentParser(description=f"Overread's {name} worker.")
    parser.add_argument("--lane", choices=["quick", "slow"], action="append", help="default: both, quick first")
    parser.add_argument("--idle-exit", type=int, metavar="SECONDS", help="stop after so long without work")
    arguments = parser.parse_args()
    tracing.start(name)
    backends = Backends()
    weights.keeper = backends.weights
    queues = Queues(backends.settings.redis_url)
    stage = Stage(name, make_handler(backends), backends, queues, limit_memory(backends.settings.worker_memory_mb))
    worker = _Worker(name, lanes := arguments.lane or ("quick", "slow"), stage, queues)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, worker.stop)
    stage.watchdog.start()
    _regularly(stage.renew_leases)
    _regularly(worker.beat)
    if name == "train":
        _await_orphans(backends.record, name, lanes)
    worker.work(arguments.idle_exit or float("inf"))
