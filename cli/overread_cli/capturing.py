"""Feed a source's frames to a booth, here or in the capture service."""

import math
import os
import queue
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from overread.errors import Rejected, WrongCall
from overread_capture.booth import Booth, Responses, check
from overread_capture.frames import Frame
from overread_capture.outbox import Outbox
from overread_capture.remote import RemoteBooth
from overread_capture.sources import Source, open_source
from overread_capture.visits import GONE_S
from overread_cli.connection import Connection
from overread_cli.kept import Ledger
from overread_cli.output import warn
from overread_client import GatewayError
from overread_runtime.stubs import capture_pb2 as pb

_MOST_PENDING = 8  # deliveries, beyond which a folder or a video waits
_POLL_S = 0.01


@dataclass(frozen=True)
class Asked:
    """The command's options."""

    source: str
    out: Path | None
    model: str
    cohort: str
    label: str
    patient: str
    consent: bool
    photos: int
    force: bool
    face: list[float] | None
    eyes: list[float] | None
    wait_s: float
    service: str | None
    answers: bool
    as_json: bool

    def begin(self, source: Source) -> pb.Begin:
        """A recording is judged to the visit's end, since nobody is waiting in front of it."""
        one_person = self.patient or self.force or self.face or self.eyes
        return pb.Begin(
            patient=self.patient, consent=self.consent, model=self.model, cohort=self.cohort, label=self.label,
            photos=self.photos, settle_s=None if source.live else math.inf, repeat=not (one_person or source.stills),
        )  # fmt: skip


def run(asked: Asked) -> bool:
    """True if nothing was rejected or failed."""
    source = open_source(asked.source, warn, asked.wait_s)
    begin = asked.begin(source)
    check(begin)
    sent = bool(asked.model or asked.cohort)
    ledger = Ledger(asked.out, sent, asked.as_json, asked.answers, source)
    deliveries: queue.SimpleQueue[pb.Delivered] = queue.SimpleQueue()
    with ExitStack() as held:
        outbox = None
        if sent and not asked.service:
            gateway = held.enter_context(Connection(["preprocess-quick", "features-quick"] if asked.model else []))
            _check_destination(gateway, asked)
            owner = " ".join(os.environ.get(name, "") for name in ("OVERREAD_URL", "OVERREAD_API_KEY"))
            outbox = Outbox(owner, gateway, deliveries.put, math.inf if source.live else 0)
            outbox.resume()

        def collect(most_pending: float) -> None:
            while (waiting := outbox and outbox.pending > most_pending) or not deliveries.empty():
                time.sleep(_POLL_S if waiting else 0)
                while not deliveries.empty():
                    ledger.note(pb.Response(delivered=deliveries.get()))

        booth = _remote(asked.service) if asked.service else Booth(outbox.send if outbox else lambda parcel: None)
        for response in _responses(booth, source, asked, begin, ledger):
            ledger.note(response)
            collect(math.inf if source.live else _MOST_PENDING)
        collect(0)
    return ledger.close()


def _remote(address: str) -> RemoteBooth:
    key = os.environ.get("OVERREAD_API_KEY", "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise WrongCall("--service needs OVERREAD_API_KEY.")
    return RemoteBooth(address, key)


def _check_destination(gateway: Connection, asked: Asked) -> None:
    try:
        found = gateway.call(lambda client: client.model(asked.model) if asked.model else client.cohort(asked.cohort))
    except GatewayError as error:
        if error.status == 403 and asked.model:  # a kiosk's key may ask for readings without seeing the model
            return
        raise
    if found.modality != "face":
        raise WrongCall(f"{found.name} is for {found.modality} cases, not for faces.")


def _responses(booth: Booth | RemoteBooth, source: Source, asked: Asked, begin: pb.Begin, ledger: Ledger) -> Responses:
    """An empty response marks a second without a frame. The first Ctrl-C ends the capture in order."""
    started, seen = False, time.monotonic()
    with closing(source.frames) as frames, _until_signalled() as signalled:
        for entry in frames:
            try:
                if isinstance(entry, Rejected):
                    raise entry
                if entry is None:
                    yield from booth.pause() if time.monotonic() - seen > GONE_S else ()
                    yield pb.Response()
                else:
                    name, frame = entry
                    ledger.name(frame.number, name)
                    yield from booth.see(frame) if started else _start(booth, frame, asked, begin)
                    started, seen = not source.stills, time.monotonic()
            except Rejected as rejected:
                ledger.fail(rejected.problem.detail)
            if signalled or (started and not begin.repeat and ledger.visits_ended):
                break
    yield from booth.close()


def _start(booth: Booth | RemoteBooth, frame: Frame, asked: Asked, begin: pb.Begin) -> Responses:
    if asked.eyes:
        left, right = (pb.Point(x=x, y=y) for x, y in (asked.eyes[:2], asked.eyes[2:]))
        yield from booth.see(frame)
        yield from booth.obey(pb.Request(begin=begin))
        yield from booth.obey(pb.Request(eyes=pb.Eyes(left=left, right=right)))
        return
    yield from booth.obey(pb.Request(begin=begin))
    if asked.face:
        yield from booth.obey(pb.Request(choose=pb.Point(x=asked.face[0], y=asked.face[1])))
    if asked.force:
        yield from booth.obey(pb.Request(force=pb.Force()))
    yield from booth.see(frame)


@contextmanager
def _until_signalled() -> Iterator[list[int]]:
    signalled: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, lambda number, _: signalled.append(number)) for number in numbers]
    try:
        yield signalled
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
