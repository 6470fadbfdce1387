"""Kept photos wait on disk until the gateway has them, so that they outlive its outage and this process."""

import fcntl
import hashlib
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, Protocol, TypeVar

import httpx

from overread.cases import File
from overread.errors import OverreadError
from overread.home import home
from overread.photos import suffix_of
from overread.results import Problem
from overread_capture.parcels import Parcel
from overread_client import Client, GatewayError
from overread_client.schemas import Case, Reading
from overread_runtime import tracing
from overread_runtime.stubs import capture_pb2 as pb

T = TypeVar("T")
_RETRY_S = 0.5
_WAIT = "The photos wait for the next capture."
_MENDABLE = (401, 403, 409)  # by signing in again, by an admin, or by a new version of a withdrawn model


class Unanswered(OverreadError):
    code = "unanswered"
    status = 503


class Gateway(Protocol):
    def call(self, request: Callable[[Client], T]) -> T: ...


class Outbox:
    """Delivers each parcel from a thread of its own, and tells `delivered` what came of it.

    No key is stored. What an earlier outbox of the same `owner` left behind is sent by `resume`.
    """

    def __init__(
        self, owner: str, gateway: Gateway, delivered: Callable[[pb.Delivered], None], patience_s: float
    ) -> None:
        self._folder = home() / "outbox" / hashlib.sha256(owner.encode()).hexdigest()[:32]
        self._gateway, self._delivered, self._patience_s = gateway, delivered, patience_s
        self._couriers: list[threading.Thread] = []

    @property
    def pending(self) -> int:
        self._couriers = [courier for courier in self._couriers if courier.is_alive()]
        return len(self._couriers)

    def send(self, parcel: Parcel) -> None:
        """Returns once the parcel is durable."""
        self._folder.parent.mkdir(mode=0o700, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        path = self._folder / f"{parcel.visit}.json"
        file = path.with_suffix(".new").open("wb")
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(parcel.model_dump_json().encode())
        file.flush()
        os.fsync(file.fileno())
        path.with_suffix(".new").replace(path)
        self._dispatch(parcel, path, file)

    def resume(self) -> None:
        for path in sorted(self._folder.glob("*.json")):
            try:
                file = path.open("rb")
            except FileNotFoundError:
                continue
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._dispatch(Parcel.model_validate_json(path.read_bytes()), path, file)
            except (OSError, ValueError):  # another outbox has it, or has just delivered it
                file.close()

    def _dispatch(self, parcel: Parcel, path: Path, held: IO[bytes]) -> None:
        courier = threading.Thread(target=self._deliver, args=(parcel, path, held), daemon=True)
        courier.start()
        self._couriers = [*(each for each in self._couriers if each.is_alive()), courier]

    def _deliver(self, parcel: Parcel, path: Path, held: IO[bytes]) -> None:
        outcome = pb.Delivered(visit=parcel.visit)
        try:
            with held:
                try:
                    with tracing.step("deliver photos", "client", visit=parcel.visit, photos=len(parcel.photos)):
                        result = self._patiently(lambda client: _post(client, parcel))
                        tracing.note(**{"reading" if isinstance(result, Reading) else "case": result.id})
                except GatewayError as refusal:
                    if refusal.status in _MENDABLE:
                        raise GatewayError(Problem.of(refusal.code, f"{refusal} {_WAIT}", refusal.status)) from refusal
                    path.unlink()
                    raise
                path.unlink()
            if isinstance(result, Reading):
                outcome.reading.update(self._finding(result).model_dump(mode="json"))
            else:
                outcome.case.update(result.model_dump(mode="json"))
        except OverreadError as error:
            outcome.problem.CopyFrom(as_message(error.problem))
        self._delivered(outcome)

    def _finding(self, receipt: Reading) -> Reading:
        """The finished reading, or only the receipt if the key may not see it."""
        try:
            return self._patiently(lambda client: client.wait_for(receipt))
        except OverreadError:
            return receipt

    def _patiently(self, request: Callable[[Client], T]) -> T:
        deadline = time.monotonic() + self._patience_s
        while True:
            try:
                return self._gateway.call(request)
            except (httpx.TransportError, OverreadError) as error:
                if isinstance(error, GatewayError) and error.status < 500 and error.status != 429:
                    raise
                if time.monotonic() > deadline:
                    raise Unanswered(f"The gateway does not answer. {_WAIT}") from error
            time.sleep(_RETRY_S)


def as_message(problem: Problem) -> pb.Problem:
    return pb.Problem(**problem.model_dump())


def _post(client: Client, parcel: Parcel) -> Case | Reading:
    files = [File(f"{parcel.visit}-{n}{suffix_of(photo)}", photo) for n, photo in enumerate(parcel.photos, 1)]
    about = {"source": f"visit {parcel.visit}", "patient": parcel.patient, "attributes": parcel.attributes}
    if parcel.cohort:
        return client.add_case(parcel.cohort, *files, label=parcel.label, key=parcel.visit, **about)
    return client.start_reading(parcel.model, *files, idempotency_key=parcel.visit, **about)
