"""One kiosk's stream, from its first request to its last delivery."""

import logging
import math
import time
from collections.abc import Iterator

import grpc

from overread.cases import File
from overread.errors import OverreadError, WrongCall
from overread_capture.access import Caller
from overread_capture.booth import Booth, Responses
from overread_capture.frames import Frame
from overread_capture.inbox import Inbox
from overread_capture.outbox import Outbox, as_message
from overread_capture.parcels import Parcel
from overread_capture.visits import GONE_S
from overread_runtime.stubs import capture_pb2 as pb

_TICK_S = 0.25
_PATIENCE_S = 3600

log = logging.getLogger(__name__)


def converse(caller: Caller, requests: Iterator[pb.Request], context: grpc.ServicerContext) -> Responses:
    inbox, own_visits = Inbox(requests), set[str]()

    def send(parcel: Parcel) -> None:
        own_visits.add(parcel.visit)
        outbox.send(parcel)

    def delivered(outcome: pb.Delivered) -> None:
        if outcome.HasField("problem"):
            log.warning("The photos of visit %s were not delivered: %s", outcome.visit, outcome.problem.type)
        if outcome.visit in own_visits:  # what an earlier stream left is another patient's
            inbox.put(pb.Response(delivered=outcome))

    outbox = Outbox(caller.id, caller, delivered, _PATIENCE_S)
    booth, heard = Booth(send), time.monotonic()
    try:
        outbox.resume()
        while inbox.is_open:
            item = inbox.take(_TICK_S)
            caller.stay_valid(is_idle=item is None)
            if time.monotonic() - heard > GONE_S:
                yield from list(booth.pause())
            if isinstance(item, pb.Request):
                yield from list(_carry_out(item, booth, caller))
                heard = time.monotonic()
            elif item:
                yield item
        yield from list(booth.close())
        while context.is_active() and (outbox.pending or inbox.is_open):
            if isinstance(item := inbox.take(_TICK_S), pb.Response):
                caller.stay_valid()
                yield item
    finally:
        inbox.close()
        # A kiosk that is cut off in mid-visit loses no photo, unless it has asked to discard them.
        unheard = iter(lambda: inbox.take(0), None)
        discard = any(isinstance(item, pb.Request) and item.end.discard for item in unheard)
        list(booth.obey(pb.Request(end=pb.End(discard=discard))))


def _carry_out(request: pb.Request, booth: Booth, caller: Caller) -> Responses:
    try:
        if request.HasField("frame"):
            yield from booth.see(_decoded(request.frame))
            return
        if request.HasField("begin"):
            yield from booth.close()  # the next patient is there, even if their visit is refused
        caller.check(request)
        yield from booth.obey(request)
    except OverreadError as error:
        if request.HasField("frame"):
            yield pb.Response(answer=pb.Answer(frame=request.frame.number, advice=pb.UNREADABLE))
        yield pb.Response(problem=as_message(error.problem))


def _decoded(frame: pb.Frame) -> Frame:
    if not math.isfinite(frame.time_s):
        raise WrongCall("A frame's time_s must be finite.")
    return Frame.of_file(frame.number, frame.time_s, File(f"frame {frame.number}", frame.image), frame.still)
