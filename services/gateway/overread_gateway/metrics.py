"""Prometheus metrics. All but those of requests and of the process are read from the record and Redis when asked."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import accumulate

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError

from overread.errors import WrongCall
from overread_client.administration import System
from overread_gateway.metering import BOUNDS_S, Tally
from overread_runtime.checkup import Checkup
from overread_runtime.record import Record, counts

_OF_A_QUEUE = {
    "queued": ("jobs_queued", "Jobs that wait for a worker."),
    "running": ("jobs_running", "Jobs that a worker holds."),
    "failed": ("jobs_failed", "Jobs that failed in the last day, and have not been retried."),
    "waited_s": ("jobs_oldest_wait_seconds", "How long ago the oldest waiting job was asked for."),
}
_OF_ITS_WORKERS = {
    "workers": ("workers", "Workers that serve the queue, and were heard from in the last ten seconds."),
    "stalled": ("queue_stalled", "1 if the queue has lacked a worker for longer than one takes to start."),
}
_OF_A_DESTINATION = {
    "pending": ("deliveries_pending", "Results that wait to be delivered."),
    "failed": ("deliveries_failed", "Deliveries that were given up in the last day."),
    "waited_s": ("deliveries_oldest_wait_seconds", "How long the oldest pending delivery has waited."),
}


def _gauge(name: str, meaning: str, labels: list[str], rows: Iterable[tuple[object, ...]]) -> Metric:
    """Each row is its labels' values, and then its own."""
    family = GaugeMetricFamily(f"overread_{name}", meaning, labels=labels)
    for *values, value in rows:
        family.add_metric([str(each) for each in values], float(value))  # type: ignore[arg-type]
    return family


def _gauges(fields: Mapping[str, tuple[str, str]], label: str, things: Mapping[str, object]) -> Iterator[Metric]:
    for field, (name, meaning) in fields.items():
        yield _gauge(name, meaning, [label], ((its_name, getattr(each, field)) for its_name, each in things.items()))


class Metrics(Collector):
    def __init__(self, checkup: Checkup, record: Record, tally: Tally) -> None:
        self._checkup, self._record, self._tally = checkup, record, tally
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def serve(self, address: str) -> None:
        """On a port of their own, which needs no key and so answers while the record is down."""
        host, _, port = address.rpartition(":")
        try:
            start_http_server(int(port), host.strip("[]"), self._registry)
        except OSError as error:
            raise WrongCall(f"OVERREAD_METRICS_ADDRESS cannot be used ({error.strerror}).") from error

    def collect(self) -> Iterator[Metric]:
        system = self._checkup()
        yield _gauge("info", "The release.", ["version"], [(system.version, 1)])
        yield _gauge("service_up", "1 if the store or service answers.", ["name"], system.services.items())
        yield from self._work(system)
        yield from self._requests()

    def _work(self, system: System) -> Iterator[Metric]:
        """What cannot be known while a store is down is left out, since a zero would be false."""
        queues = {queue.name: queue for queue in system.queues}
        yield from _gauges(_OF_A_QUEUE, "queue", queues)
        yield from _gauges(_OF_ITS_WORKERS, "queue", queues if system.services["redis"] else {})
        yield from _gauges(_OF_A_DESTINATION, "destination", {each.destination: each for each in system.deliveries})
        if system.services["record"]:
            with suppress(SQLAlchemyError), self._record.read() as db:
                meaning = "Readings of the last ten minutes, up to the latest 20,000."
                yield _gauge("recent_readings", meaning, ["model", "state"], map(tuple, counts.recent_readings(db)))

    def _requests(self) -> Iterator[Metric]:
        answers = CounterMetricFamily("overread_requests", "Requests answered.", labels=["method", "route", "status"])
        for (method, route, status), count in self._tally.answers.copy().items():
            answers.add_metric([method, route, str(status)], count)
        meaning = "The time to answer, with any wait that the caller asked for."
        times = HistogramMetricFamily("overread_request_seconds", meaning, labels=["method", "route"])
        for named, (*counted, total_s) in self._tally.times.copy().items():
            bounds = [*(str(float(bound)) for bound in BOUNDS_S), "+Inf"]
            times.add_metric(named, list(zip(bounds, accumulate(counted), strict=True)), total_s)
        yield from (answers, times)
