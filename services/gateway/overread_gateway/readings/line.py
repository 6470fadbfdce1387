"""Streams to classify. A message on an open one costs half of what a call does."""

import asyncio
import time
from collections import defaultdict
from functools import cached_property

import grpc

from overread_runtime.classifying import DEADLINE_S, SECRET, channels
from overread_runtime.outages import Outage
from overread_runtime.packing import unpack_refusal
from overread_runtime.record import Record, site
from overread_runtime.settings import Settings
from overread_runtime.stubs.classify_pb2 import ReadRequest, ReadResponse
from overread_runtime.stubs.classify_pb2_grpc import ClassifyStub

_LIFE_S = 0.5  # then the next replica has its turn, and one that is stopping is let go
_WORTH_ANOTHER = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.UNAUTHENTICATED)
_STREAMS_A_BATCH = 3

Stream = grpc.aio.StreamStreamCall[ReadRequest, ReadResponse]


class Line:
    def __init__(self, settings: Settings, record: Record) -> None:
        self._settings, self._record, self._secret = settings, record, ""
        self._idle: defaultdict[str, list[tuple[Stream, float]]] = defaultdict(list)

    async def exchange(self, kind: str, request: ReadRequest) -> ReadResponse:
        """With the classify that serves this kind of classifier. If a stream breaks, the batch goes on another."""
        kind = kind if kind in self._channels else ""
        for _ in range(_STREAMS_A_BATCH):
            stream, until = self._idle[kind].pop() if self._idle[kind] else await self._open(kind)
            try:
                await stream.write(request)
                response = await stream.read()
            except (grpc.RpcError, asyncio.InvalidStateError):  # the second, if it ended while it was idle
                response = None
            if not isinstance(response, ReadResponse):
                await self._fail_unless_worth_another(stream)
            elif response.HasField("refusal"):
                stream.cancel()
                raise unpack_refusal(response.refusal)
            else:
                self._idle[kind].append((stream, until))
                self._retire(kind)
                return response
        raise Outage("The classify service is not answering. Try again.")

    async def close(self) -> None:
        for channel in vars(self).get("_channels", {}).values():
            await channel.close()

    @cached_property
    def _channels(self) -> dict[str, grpc.aio.Channel]:
        """They belong to the running loop."""
        return channels(self._settings, grpc.aio)

    async def _open(self, kind: str) -> tuple[Stream, float]:
        self._secret = self._secret or await asyncio.to_thread(self._find_secret)
        stream = ClassifyStub(self._channels[kind]).Read(
            timeout=DEADLINE_S, metadata=[(SECRET, self._secret)], wait_for_ready=True
        )
        asyncio.get_running_loop().call_later(_LIFE_S + 0.01, self._retire, kind)
        return stream, time.monotonic() + _LIFE_S

    def _retire(self, kind: str) -> None:
        now, idle = time.monotonic(), self._idle[kind]
        for each in [each for each in idle if each[1] < now]:
            idle.remove(each)
            each[0].cancel()

    async def _fail_unless_worth_another(self, stream: Stream) -> None:
        if (code := await stream.code()) not in _WORTH_ANOTHER:
            raise grpc.aio.AioRpcError(code, grpc.aio.Metadata(), grpc.aio.Metadata(), await stream.details())
        if code == grpc.StatusCode.UNAUTHENTICATED:  # the record was restored
            self._secret = ""

    def _find_secret(self) -> str:
        with self._record.write() as db:
            return site.secret(db)
