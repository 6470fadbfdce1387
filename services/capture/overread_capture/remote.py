"""A booth in the capture service, used as one in this process is."""

import queue
from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from overread.errors import OverreadError, Rejected
from overread_capture.booth import Responses
from overread_capture.frames import Frame
from overread_runtime import tls
from overread_runtime.kiosks import CHANNEL_OPTIONS, MAX_FRAME_BYTES
from overread_runtime.settings import Settings
from overread_runtime.stubs import capture_pb2 as pb
from overread_runtime.stubs.capture_pb2_grpc import CaptureStub


class RemoteBooth:
    """Each frame waits for its answer, so the service drops none. What else it says comes with the next answer."""

    def __init__(self, address: str, key: str) -> None:
        self._address = address
        self._requests: queue.SimpleQueue[pb.Request | None] = queue.SimpleQueue()
        self._channel = tls.channel(address, CHANNEL_OPTIONS, Settings())
        self._responses = CaptureStub(self._channel).Watch(
            iter(self._requests.get, None), metadata=(("authorization", f"Bearer {key}"),)
        )

    def see(self, frame: Frame) -> Responses:
        if len(image := frame.image(".jpg")) > MAX_FRAME_BYTES:
            raise Rejected(f"frame {frame.number}", "too-large", "the capture service takes up to 16 MiB. Shrink it.")
        sent = pb.Frame(number=frame.number, image=image, time_s=frame.time_s, still=frame.still)
        self._requests.put(pb.Request(frame=sent))
        with self._explained():
            for response in self._responses:
                yield response
                if response.HasField("answer"):
                    return

    def obey(self, request: pb.Request) -> Responses:
        self._requests.put(request)
        return iter(())

    def pause(self) -> Responses:
        return iter(())  # the service keeps its own time

    def close(self) -> Responses:
        self._requests.put(None)
        with self._channel, self._explained():
            yield from self._responses

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            failure = OverreadError(f"The capture service at {self._address} ended the stream: {error.details()}")
            failure.code = "unauthorized" if error.code() == grpc.StatusCode.UNAUTHENTICATED else failure.code
            raise failure from error
