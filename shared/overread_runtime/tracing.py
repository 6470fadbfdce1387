"""Follow work from service to service. Each step is a line of the log and, if an endpoint is set, a span.

A step is given only ids and other words of our own: never a path, a query, a file's name or a value.
"""

import logging
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from overread_runtime import logs

if TYPE_CHECKING:
    from overread_runtime.spans import Spans

HEADER = "traceparent"
_READING = "overread-reading"

log = logging.getLogger(__name__)
_spans: "Spans | None" = None


@dataclass
class Step:
    name: str
    fields: dict[str, str | int | float]
    traceparent: str | None = None


_current: ContextVar[Step | None] = ContextVar("step", default=None)


def start(service: str) -> None:
    """Begin to log and, if an endpoint is set, to trace."""
    global _spans
    logs.start_logging(service)
    endpoint = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT")
    if endpoint and os.environ.get("OTEL_SDK_DISABLED", "").lower() != "true":
        from overread_runtime.spans import Spans

        _spans = Spans(service)


def flush() -> None:
    if _spans:
        _spans.flush()


def is_followed() -> bool:
    """Whether a step leaves any mark. Where microseconds count, skip it if not."""
    return _spans is not None or log.isEnabledFor(logging.INFO)


def traceparent() -> str | None:
    current = _current.get()
    return current.traceparent if current else None


@contextmanager
def step(
    name: str, kind: str = "internal", parent: str | None = None, links: Iterable[str] = (), **fields: str | int | None
) -> Iterator[Step]:
    """`parent` and `links` are traceparents. Whatever is logged inside the block carries the fields."""
    this, started = Step(name, _given(fields)), time.perf_counter()
    ids = {**logs.about.get(), **this.fields}
    if span := _spans and _spans.begin(name, kind, parent or traceparent(), links):
        this.traceparent = span.traceparent
        ids["trace_id"], ids["span_id"] = span.traceparent.split("-")[1:3]
    outer_step, outer_ids = _current.set(this), logs.about.set(ids)
    try:
        yield this
    except Exception as error:
        this.fields["error"] = type(error).__qualname__
        raise
    finally:
        if span:
            span.end(this.name, this.fields)
        logs.about.set({**ids, **this.fields, "ms": round((time.perf_counter() - started) * 1000, 1)})
        log.info("%s", this.name)
        logs.about.reset(outer_ids)
        _current.reset(outer_step)


def note(**fields: str | int | None) -> None:
    """Add to the step at hand. One with an `error` has failed."""
    if current := _current.get():
        current.fields |= _given(fields)


def hand_over(name: str, **fields: str | int | None) -> str | None:
    """Mark that work was left for another process, and give the traceparent from which that goes on."""
    if not is_followed():
        return None
    with step(name, "producer", None, (), **fields) as this:
        return this.traceparent


def job_step(job: Any) -> AbstractContextManager[Step]:
    """An attempt at a job, in the trace of what asked for it."""
    ids = {"job": job.id, "reading": job.reading_id, "case": job.case_id, "model": job.model_id}
    return step(job.stage, "consumer", job.trace, (), task=job.task, lane=job.lane, attempt=job.attempt, **ids)


def batch_step(name: str, askers: Iterable[str | None], **fields: str | int | None) -> AbstractContextManager[Any]:
    """One step for several requests: it is in the trace of the first, and linked to those of the others."""
    if not is_followed():
        return nullcontext()
    first, *others = [each for each in askers if each] or [""]
    return step(name, "internal", first, others, **fields)


def carried() -> dict[str, str]:
    """Headers, or gRPC metadata, that let the service which is called go on with the step at hand."""
    found = {HEADER: traceparent(), _READING: logs.about.get().get("reading")}
    return {name: str(value) for name, value in found.items() if value}


def called(name: str, metadata: Mapping[str, Any], **fields: str | int | None) -> AbstractContextManager[Step]:
    """The step of a service that was called with what `carried` gave."""
    return step(name, "server", metadata.get(HEADER), (), reading=metadata.get(_READING), **fields)


def _given(fields: Mapping[str, str | int | None]) -> dict[str, str | int | float]:
    return {name: value for name, value in fields.items() if value is not None}
