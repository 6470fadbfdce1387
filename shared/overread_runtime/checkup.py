"""Whether work can be done, and if not, why. Readiness, metrics, the console and `overread status` all ask here."""

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from importlib.metadata import version
from typing import Any

from overread.errors import OverreadError
from overread_client.administration import Backlog, Queue, System, Worker
from overread_runtime.settings import Settings

Check = Callable[[], Any]

DEADLINE_S = 3.0
_ON_DEMAND = 3  # times as long for a worker that must first be asked for, and starts behind other work
_SLOW_S = 60  # for somebody who waits
_RELEASE = version("overread")
_VITAL = ("record", "store", "redis", "classify")
_DOWN = {
    "gateway": "The gateway does not answer.",
    "record": "The record does not answer. Check the database, and OVERREAD_DATABASE_URL.",
    "store": "The artifact store does not answer, or cannot be written to. Check the disk or OVERREAD_S3_URL.",
    "redis": "Redis does not answer, so files wait unread. Check OVERREAD_REDIS_URL.",
    "classify": "The classify service does not answer, so nothing is read. Check OVERREAD_CLASSIFY_ADDRESS.",
    "capture": "The capture service does not answer, so kiosks take no photos. Check OVERREAD_CAPTURE_ADDRESS.",
}


class _Asking:
    """A check in a thread of its own. While it hangs, no second one starts."""

    def __init__(self, check: Check) -> None:
        self._check, self._guard = check, threading.Lock()
        self._latest: tuple[Future[Any], float] | None = None

    def begin(self, deadline_s: float) -> Check:
        """What waits for its answer, which is False if it fails or is late, or else an error of our own."""
        with self._guard:
            if self._latest is None or self._latest[0].done():
                self._latest = (Future(), time.monotonic() + deadline_s)
                threading.Thread(target=self._run, args=self._latest[:1], daemon=True).start()
            future, deadline = self._latest

        def answer() -> Any:
            try:
                return future.result(max(0, deadline - time.monotonic()))
            except TimeoutError:
                return False

        return answer

    def _run(self, future: Future[Any]) -> None:
        try:
            future.set_result(self._check())
        except Exception as error:  # each client has its own errors, and any of them means "down"
            future.set_result(error if isinstance(error, OverreadError) else False)


class Checkup:
    """`checks` are by service, and answer False or raise if it is down.

    One that answers None is not in use. That of `record` gives the queues, that of `redis` the living workers, and
    that of `deliveries`, which is no service, their backlogs.
    `since` is when this began to watch: a worker has `worker_start_s` from then to show itself.
    """

    def __init__(self, settings: Settings, checks: Mapping[str, Check], since: float) -> None:
        self._settings, self._since = settings, since
        self._checks = {name: _Asking(check) for name, check in checks.items()}
        self._served: dict[str, float] = {}  # when each queue last had a worker, or needed none

    def __call__(self, deadline_s: float = DEADLINE_S, vital: bool = False) -> System:
        """With `vital`, only what a reading needs."""
        begun = {name: asking.begin(deadline_s) for name, asking in self._checks.items() if name in _VITAL or not vital}
        answers = {name: found for name, answer in begun.items() if (found := answer()) is not None}
        backlogs = counted if isinstance(counted := answers.pop("deliveries", None), list) else []
        down = {name: why for name, why in answers.items() if why is False or isinstance(why, OverreadError)}
        services = {name: name not in down for name in answers}
        queues = answers["record"] if services.get("record") else []
        workers = answers["redis"] if services.get("redis") else []
        if services.get("redis"):
            queues = [self._staffed(queue, workers) for queue in queues]
        else:
            self._since = time.time()  # workers cannot be heard, and need a moment once they can
        problems = [str(why or _DOWN.get(name, f"{name} does not answer.")) for name, why in down.items()]
        problems += [_stalled(queue) for queue in queues if queue.stalled]
        return System(
            version=_RELEASE, services=services, queues=queues, workers=workers, deliveries=backlogs,
            problems=problems, warnings=_warnings(queues, backlogs),
        )  # fmt: skip

    def _staffed(self, queue: Queue, workers: list[Worker]) -> Queue:
        now, always_on = time.time(), queue.name in self._settings.always_on
        heard = [each.seen.timestamp() for each in workers if each.stage == queue.stage and queue.lane in each.lanes]
        if heard or not (always_on or queue.queued or queue.running):
            self._served[queue.name] = max(heard, default=now)
        asked = queue.oldest.timestamp() if queue.oldest and not always_on else 0
        alone_s = now - max(self._since, self._served.get(queue.name, 0), asked)
        stalled = not heard and alone_s > self._settings.worker_start_s * (1 if always_on else _ON_DEMAND)
        return queue.model_copy(update={"workers": len(heard), "stalled": stalled})


def _jobs(count: int) -> str:
    return f"{count} job" + "s" * (count != 1)


def _stalled(queue: Queue) -> str:
    jobs = queue.queued + queue.running
    return f"No worker serves {queue.name}" + (f", which holds {_jobs(jobs)}." if jobs else ".")


def _warnings(queues: list[Queue], backlogs: list[Backlog]) -> list[str]:
    found = []
    for queue in queues:
        if queue.lane == "quick" and queue.workers and queue.waited_s > _SLOW_S:
            found.append(f"A job in {queue.name} has waited {queue.waited_s:.0f} s. It needs more workers.")
        if queue.failed:
            found.append(f"{_jobs(queue.failed)} of {queue.name} failed in the last day.")
    for each in backlogs:
        if each.state != "well":
            found.append(f"The destination {each.destination} is {each.state}, with {each.pending} to deliver.")
        if each.failed:
            found.append(f"Deliveries to {each.destination} that were given up in the last day: {each.failed}.")
    return found
