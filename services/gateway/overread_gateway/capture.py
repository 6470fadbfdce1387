"""A browser's way to the capture service: a WebSocket that carries its messages as JSON."""

import asyncio
from contextlib import suppress
from itertools import count

import grpc
from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status
from google.protobuf.json_format import Parse, ParseError

from overread.errors import WrongCall
from overread_gateway.access import authorize
from overread_gateway.context import Gateway
from overread_runtime import tls
from overread_runtime.kiosks import CHANNEL_OPTIONS, as_json
from overread_runtime.roles import Action
from overread_runtime.stubs import capture_pb2 as pb
from overread_runtime.stubs.capture_pb2_grpc import CaptureStub

SUBPROTOCOL = "overread.capture.v1"
_CONNECT_S = 10

Call = grpc.aio.StreamStreamCall[pb.Request, pb.Response]

router = APIRouter()


@router.websocket("/capture", dependencies=[authorize(Action.REQUEST_READINGS, minds_reach=True)])
async def capture(socket: WebSocket, gateway: Gateway) -> None:
    await socket.accept(SUBPROTOCOL if SUBPROTOCOL in socket.scope["subprotocols"] else None)
    with suppress(WebSocketDisconnect):
        async with tls.channel(
            gateway.settings.capture_address, CHANNEL_OPTIONS, gateway.settings, grpc.aio
        ) as channel:
            try:
                await asyncio.wait_for(channel.channel_ready(), _CONNECT_S)
                await _relay(
                    socket, CaptureStub(channel).Watch(metadata=[("authorization", f"Bearer {socket.scope['key']}")])
                )
            except (grpc.aio.AioRpcError, TimeoutError) as error:
                if isinstance(error, grpc.aio.AioRpcError) and error.code() == grpc.StatusCode.UNAUTHENTICATED:
                    await socket.close(status.WS_1008_POLICY_VIOLATION, "The key is no longer valid.")
                else:
                    await socket.close(status.WS_1013_TRY_AGAIN_LATER, "The capture service is down or full.")


async def _relay(socket: WebSocket, call: Call) -> None:
    asking = asyncio.create_task(_ask(socket, call))
    try:
        async for response in call:
            with suppress(WebSocketDisconnect, RuntimeError):  # once the browser has gone, the stream ends in order
                await socket.send_json(as_json(response))
    finally:
        asking.cancel()


async def _ask(socket: WebSocket, call: Call) -> None:
    """Binary messages are frames, numbered from 0. The last words of a closing socket still count."""
    numbers = count()
    with suppress(grpc.aio.AioRpcError, asyncio.InvalidStateError, WebSocketDisconnect):  # `_relay` tells of those
        while (message := await socket.receive())["type"] == "websocket.receive":
            if (image := message.get("bytes")) is not None:
                await call.write(pb.Request(frame=pb.Frame(number=next(numbers), image=image)))
                continue
            try:
                await call.write(Parse(message["text"], pb.Request()))
            except ParseError as error:
                await call.write(pb.Request(end=pb.End()))  # it may have been meant to begin the next patient's visit
                await socket.send_json({"problem": WrongCall(str(error)[:300]).problem.model_dump()})
        await call.done_writing()
