"""The gRPC server. One program serves every kind of classifier."""

import signal
from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_health.v1.health import HealthServicer
from grpc_health.v1.health_pb2_grpc import add_HealthServicer_to_server

from overread.errors import WrongCall
from overread.plan import Judging, checked
from overread_runtime import tls, tracing
from overread_runtime.backends import Backends
from overread_runtime.heap import settle_heap
from overread_runtime.outages import as_outage
from overread_runtime.packing import MESSAGE_LIMITS, pack_answers, unpack_matrix
from overread_runtime.record.database import NotFound
from overread_runtime.shelf import Shelf
from overread_runtime.stubs.classify_pb2 import AnswerRequest, AnswerResponse
from overread_runtime.stubs.classify_pb2_grpc import ClassifyServicer, add_ClassifyServicer_to_server


class Classify(ClassifyServicer):
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    def Answer(self, request: AnswerRequest, context: grpc.ServicerContext) -> AnswerResponse:
        if not tracing.is_followed():
            return self._answer(request, context)
        metadata = dict(context.invocation_metadata())
        with tracing.called("classify", metadata, model=request.model_id, rows=request.inputs.rows):
            return self._answer(request, context)

    def _answer(self, request: AnswerRequest, context: grpc.ServicerContext) -> AnswerResponse:
        try:
            model, inputs = self._shelf.model(request.model_id), request.inputs
            width = model.width
            if not (inputs.rows and inputs.columns == width and len(inputs.values) == 8 * inputs.rows * width):
                raise WrongCall(f"The model takes one or more rows of {width} numbers.")
            asked = {field.name: value for field, value in request.ListFields() if field.name in Judging.model_fields}
            return pack_answers(model.answer(unpack_matrix(inputs), checked(Judging, **asked)))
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
    server = grpc.server(ThreadPoolExecutor(4), options=[*MESSAGE_LIMITS, *renewal])
    add_ClassifyServicer_to_server(Classify(Shelf(backends)), server)
    add_HealthServicer_to_server(HealthServicer(), server)
    tls.listen(server, backends.settings.classify_address, backends.settings, backends.settings.tls_client_ca)
    settle_heap()
    server.start()
    signal.signal(signal.SIGTERM, lambda *_: server.stop(grace=2))
    server.wait_for_termination()
