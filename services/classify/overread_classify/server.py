"""The gRPC server. One program serves every kind of classifier."""

import signal
from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_health.v1.health import HealthServicer
from grpc_health.v1.health_pb2_grpc import add_HealthServicer_to_server

from overread_runtime.backends import Backends
from overread_runtime.logs import start_logging
from overread_runtime.packing import MESSAGE_LIMITS, pack_answers, unpack_matrix
from overread_runtime.record.database import NotFound
from overread_runtime.shelf import Shelf
from overread_runtime.stubs.classify_pb2 import AnswerRequest, AnswerResponse
from overread_runtime.stubs.classify_pb2_grpc import ClassifyServicer, add_ClassifyServicer_to_server


class Classify(ClassifyServicer):
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    def Answer(self, request: AnswerRequest, context: grpc.ServicerContext) -> AnswerResponse:
        try:
            model = self._shelf.model(request.model_id)
        except NotFound as error:
            context.abort(grpc.StatusCode.NOT_FOUND, str(error))
        width = len(model.columns.names) if model.columns else model.atlas.features.shape[1]
        size = len(request.inputs.values)
        if request.inputs.columns != width or size == 0 or size % (8 * width):
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, f"The model takes one or more rows of {width} numbers.")
        threshold = request.threshold if request.HasField("threshold") else None
        return pack_answers(model.answer(unpack_matrix(request.inputs), threshold))


def serve() -> None:
    start_logging("classify")
    backends = Backends()
    server = grpc.server(ThreadPoolExecutor(4), options=MESSAGE_LIMITS)
    add_ClassifyServicer_to_server(Classify(Shelf(backends)), server)
    add_HealthServicer_to_server(HealthServicer(), server)
    server.add_insecure_port(backends.settings.classify_address)
    server.start()
    signal.signal(signal.SIGTERM, lambda *_: server.stop(grace=2))
    server.wait_for_termination()
