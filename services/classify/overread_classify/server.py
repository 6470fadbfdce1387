"""The gRPC server. One program serves every kind of classifier."""

import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from secrets import compare_digest
from typing import Any

import grpc
from grpc_health.v1.health import HealthServicer
from grpc_health.v1.health_pb2_grpc import add_HealthServicer_to_server
from sqlalchemy import Connection

from overread.errors import OverreadError, WrongCall
from overread.heap import settle_heap
from overread_classify.answering import answer
from overread_classify.rows import RowReader
from overread_runtime import tls, tracing
from overread_runtime.backends import Backends
from overread_runtime.classifying import SECRET
from overread_runtime.outages import as_outage
from overread_runtime.packing import MESSAGE_LIMITS, pack_answers, pack_refusal
from overread_runtime.record import site
from overread_runtime.record.database import NotFound
from overread_runtime.shelf import Shelf
from overread_runtime.stubs.classify_pb2 import AnswerRequest, AnswerResponse, ReadRequest, ReadResponse
from overread_runtime.stubs.classify_pb2_grpc import ClassifyServicer, add_ClassifyServicer_to_server

_THREADS = 32  # each open stream holds one, and a gateway opens two


class Classify(ClassifyServicer):
    def __init__(self, backends: Backends) -> None:
        self._record, self._shelf = backends.record, Shelf(backends)
        self._rows = RowReader(backends.record, self._shelf)

    def Answer(self, request: AnswerRequest, context: grpc.ServicerContext) -> AnswerResponse:
        with _as_status(context), _step(request, context.invocation_metadata):
            return pack_answers(answer(self._shelf.model(request.model_id), request)[1])

    def Read(self, requests: Iterator[ReadRequest], context: grpc.ServicerContext) -> Iterator[ReadResponse]:
        try:
            with self._record.read() as db:
                _admit(db, context)
                for request in requests:
                    with _step(request.question, {tracing.HEADER: request.traceparent}.items):
                        response = self._rows.read(db, request)
                    yield response
        except grpc.RpcError:  # the gateway has closed the stream
            return
        except Exception as error:
            if not isinstance(refusal := as_outage(error) or error, OverreadError):
                raise
            yield ReadResponse(refusal=pack_refusal(refusal))


def _admit(db: Connection, context: grpc.ServicerContext) -> None:
    [secret] = site.fact(db, "secret") or [""]
    db.rollback()
    if not (secret and compare_digest(secret, str(dict(context.invocation_metadata()).get(SECRET)))):
        context.abort(grpc.StatusCode.UNAUTHENTICATED, "Only a gateway on the same record may store readings.")


def _step(question: AnswerRequest, metadata: Callable[[], Any]) -> AbstractContextManager[Any]:
    if not tracing.is_followed():
        return nullcontext()
    return tracing.called("classify", dict(metadata()), model=question.model_id, rows=question.inputs.rows)


@contextmanager
def _as_status(context: grpc.ServicerContext) -> Iterator[None]:
    try:
        yield
    except NotFound as error:
        context.abort(grpc.StatusCode.NOT_FOUND, str(error))
    except WrongCall as error:
        context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
    except Exception as error:
        if outage := as_outage(error):  # while loading the model
            context.abort(grpc.StatusCode.UNAVAILABLE, str(outage))
        raise


def serve() -> None:
    tracing.start("classify")
    backends = Backends()
    # A caller looks a name up only when a connection ends, so it would otherwise never find a new replica.
    age_s = backends.settings.classify_reconnect_s
    renewal = [("grpc.max_connection_age_ms", int(1000 * age_s))] if age_s else []
    server = grpc.server(ThreadPoolExecutor(_THREADS), options=[*MESSAGE_LIMITS, *renewal])
    add_ClassifyServicer_to_server(Classify(backends), server)
    add_HealthServicer_to_server(HealthServicer(), server)
    tls.listen(server, backends.settings.classify_address, backends.settings, backends.settings.tls_client_ca)
    settle_heap()
    server.start()
    signal.signal(signal.SIGTERM, lambda *_: server.stop(grace=2))
    server.wait_for_termination()
