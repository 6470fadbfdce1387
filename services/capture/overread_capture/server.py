"""The gRPC server: a booth for each stream, behind the gateway's keys."""

import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

import grpc
from grpc_health.v1.health import HealthServicer
from grpc_health.v1.health_pb2_grpc import add_HealthServicer_to_server
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from overread_capture.access import Caller, Unauthorized
from overread_runtime import tls, tracing
from overread_runtime.kiosks import SERVER_OPTIONS
from overread_runtime.record import Record
from overread_runtime.record.jobs import ACTIVE
from overread_runtime.record.schema import cohorts, jobs, models
from overread_runtime.settings import Settings
from overread_runtime.stubs import capture_pb2 as pb
from overread_runtime.stubs.capture_pb2_grpc import CaptureServicer, add_CaptureServicer_to_server

MOST_STREAMS = 64
_LOOK_S = 1.0
_IN_TRAINING = select(jobs.c.model_id).where(jobs.c.status.in_(ACTIVE))
_FACE_MODEL = (
    select(models.c.id)
    .join(cohorts)
    .where(cohorts.c.modality == "face", (models.c.version > 0) | models.c.id.in_(_IN_TRAINING))
    .limit(1)
)


class Capture(CaptureServicer):
    def __init__(self, record: Record, settings: Settings) -> None:
        self._record, self._settings = record, settings

    def Watch(self, request_iterator: Iterator[pb.Request], context: grpc.ServicerContext) -> Iterator[pb.Response]:
        try:
            authorization = str(dict(context.invocation_metadata()).get("authorization", ""))
            caller = Caller(self._record, self._settings, authorization)
            yield from _warmed_up()(caller, request_iterator, context)
        except Unauthorized as error:
            context.abort(grpc.StatusCode.UNAUTHENTICATED, str(error))


@cache
def _warmed_up() -> Callable[[Caller, Iterator[pb.Request], grpc.ServicerContext], Iterator[pb.Response]]:
    """Seeing faces takes 100 MB and half a second to set up, which a site without them need not pay."""
    import cv2

    from overread_capture.conversation import converse
    from overread_capture.judging import warm_up

    cv2.setNumThreads(1)  # each kiosk has a thread of its own
    warm_up()
    return converse


def _has_faces(record: Record) -> bool:
    """Whether a model of them exists or is being fitted. Until then, the cores are better spent on the first import."""
    with suppress(SQLAlchemyError), record.read() as db:
        return db.scalar(_FACE_MODEL) is not None
    return False


def serve() -> None:
    tracing.start("capture")
    settings = Settings()
    record = Record(settings.database_url)
    server = grpc.server(ThreadPoolExecutor(MOST_STREAMS), options=SERVER_OPTIONS, maximum_concurrent_rpcs=MOST_STREAMS)
    add_CaptureServicer_to_server(Capture(record, settings), server)
    add_HealthServicer_to_server(HealthServicer(), server)
    tls.listen(server, settings.capture_address, settings)
    server.start()
    signal.signal(signal.SIGTERM, lambda *_: server.stop(grace=0.5))
    while server.wait_for_termination(_LOOK_S):  # true while it runs
        if not _warmed_up.cache_info().currsize and _has_faces(record):
            _warmed_up()
