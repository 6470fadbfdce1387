"""Send steps to an OpenTelemetry collector. This is imported only if an endpoint is set.

The provider is not made the global one, so that no library's own instrumentation, which knows nothing of patients,
can send through it.
"""

from collections.abc import Iterable
from importlib.metadata import version

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from overread_runtime.logs import Fields

_W3C = TraceContextTextMapPropagator()
_CONVENTIONAL = {
    "method": "http.request.method",
    "route": "http.route",
    "status": "http.response.status_code",
    "error": "error.type",
}


def _context(traceparent: str | None) -> Context:
    """One that is absent or malformed begins a new trace."""
    return _W3C.extract({"traceparent": traceparent} if traceparent else {}, Context())


class Span:
    def __init__(self, span: trace.Span) -> None:
        self._span, ids = span, span.get_span_context()
        self.traceparent = f"00-{ids.trace_id:032x}-{ids.span_id:016x}-{ids.trace_flags:02x}"

    def end(self, name: str, fields: Fields) -> None:
        self._span.update_name(name)
        self._span.set_attributes({_CONVENTIONAL.get(key, f"overread.{key}"): value for key, value in fields.items()})
        if "error" in fields:
            self._span.set_status(trace.StatusCode.ERROR)
        self._span.end()


class Spans:
    def __init__(self, service: str) -> None:
        about = {"service.name": f"overread-{service}", "service.version": version("overread")}
        self._provider = TracerProvider(resource=Resource.create(about))
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("overread")

    def begin(self, name: str, kind: str, parent: str | None, links: Iterable[str]) -> Span:
        linked = [trace.Link(trace.get_current_span(_context(each)).get_span_context()) for each in links]
        return Span(self._tracer.start_span(name, _context(parent), trace.SpanKind[kind.upper()], links=linked))

    def flush(self) -> None:
        self._provider.force_flush()
