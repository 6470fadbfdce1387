"""Work the outbox off. Each destination has a thread while it has work, and a lease keeps other gateways out."""

import logging
import secrets
import threading
import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, or_, select, update

from overread_gateway.chores import regularly, surviving
from overread_gateway.context import Context
from overread_gateway.deliveries.senders import NotSent, Skipped, TryAgain, Undeliverable, Unreachable, sender_of
from overread_runtime import tracing
from overread_runtime.record import audit
from overread_runtime.record.database import AnyRow, NotFound
from overread_runtime.record.schema import created, deliveries, destinations

GIVE_UP_AFTER_S = 3 * 24 * 3600

_EVERY_S = 1.0
_LEASE_S = 10.0
_ROUND, _ROUND_S = 200, 1.0  # a round is committed once, and the next begins with what is urgent
_LONGEST_WAIT_S, _LONGEST_WAIT_FOR_ALL_S = 3600, 30
_HOPELESS = 10  # so many failures, and nothing else, say that the fault is the destination's

_NOTE = update(deliveries).where(deliveries.c.id == bindparam("its_id"))

log = logging.getLogger(__name__)


def _due(destination_id: Any, bulk: bool) -> list[ColumnElement[bool]]:
    waiting = (deliveries.c.status == "pending", deliveries.c.bulk == bulk, deliveries.c.due <= bindparam("now"))
    return [deliveries.c.destination_id == destination_id, *waiting]


_FREE = (~destinations.c.paused, destinations.c.due <= bindparam("now"))
_WITH_WORK = select(destinations.c.id).where(
    *_FREE, or_(*(select(deliveries.c.id).where(*_due(destinations.c.id, bulk)).exists() for bulk in (False, True)))
)


class Courier:
    def __init__(self, gateway: Context) -> None:
        self._gateway, self._record = gateway, gateway.record
        self._name = secrets.token_hex(8)
        self._threads: dict[str, threading.Thread] = {}
        self._renewed = 0.0
        self._stopping = False

    async def serve(self) -> None:
        try:
            await regularly(_EVERY_S, "The courier's look for deliveries", self._look)
        finally:
            self._stopping = True
            threads = list(self._threads.values())
            for thread in threads:
                thread.join(_ROUND_S / len(threads))  # to note what it has sent

    def _look(self) -> None:
        now = time.time()
        self._threads = {its_id: thread for its_id, thread in self._threads.items() if thread.is_alive()}
        if self._threads and now - self._renewed > _LEASE_S / 4:
            with self._record.write() as db:
                db.execute(update(destinations).where(*self._held(*self._threads)).values(due=now + _LEASE_S))
            self._renewed = now
        with self._record.read() as db:
            ready = db.scalars(_WITH_WORK, {"now": now}).all()
        for its_id in set(ready) - set(self._threads):
            (thread := threading.Thread(target=self._work, args=[its_id], daemon=True)).start()
            self._threads[its_id] = thread

    def _held(self, *ids: str) -> tuple[ColumnElement[bool], ...]:
        return destinations.c.id.in_(ids), destinations.c.courier == self._name

    def _work(self, destination_id: str) -> None:
        take = update(destinations).where(destinations.c.id == destination_id, *_FREE)
        with surviving(f"A round of deliveries to destination {destination_id}"):
            with self._record.write() as db:
                db.execute(take.values(courier=self._name, due=time.time() + _LEASE_S), {"now": time.time()})
            while self._round(destination_id):
                pass

    def _round(self, destination_id: str) -> bool:
        """Send what is due. False once the lease is given up."""
        with self._record.read() as db:
            destination = db.execute(select(destinations).where(*self._held(destination_id))).first()
            if destination is None:
                return False
            some = [] if destination.paused or self._stopping else _next(db, destination_id)
        outcomes = self._send(destination, some) if some else []
        faults = [outcome for _, outcome in outcomes if isinstance(outcome, TryAgain | Unreachable)]
        change: dict[str, Any] = {"failures": 0, "problem": None} if some else {"courier": None, "due": 0}
        if faults and (isinstance(faults[-1], Unreachable) or len(faults) == len(outcomes) >= _HOPELESS):
            wait_s = max(_backoff_s(destination.failures, _LONGEST_WAIT_FOR_ALL_S), getattr(faults[-1], "wait_s", 0))
            change = {"failures": destination.failures + 1, "problem": str(faults[-1]), "courier": None}
            change["due"] = time.time() + min(wait_s, _LONGEST_WAIT_S)
            if not destination.failures:
                log.warning("Nothing gets through to destination %s. Its deliveries wait.", destination_id)
        with self._record.write() as db:
            db.execute(update(destinations).where(*self._held(destination_id)).values(change))
            if outcomes:
                db.execute(_NOTE, [_noted(*each) for each in outcomes])
            if sent := [delivery.reading_id for delivery, fault in outcomes if fault is None]:
                audit.append(db, [audit.Entry("deliver_readings", "read", [destination_id, *sent], calls=len(sent))])
        return "courier" not in change

    def _send(self, destination: AnyRow, some: Sequence[AnyRow]) -> list[tuple[AnyRow, NotSent | None]]:
        outcomes: list[tuple[AnyRow, NotSent | None]] = []
        until = time.monotonic() + _ROUND_S
        try:
            with sender_of(destination.kind).connect(self._gateway, destination) as send:
                for delivery in some:
                    try:
                        with tracing.step("deliver", "client", reading=delivery.reading_id, destination=destination.id):
                            send(delivery)
                        outcomes.append((delivery, None))
                    except (TryAgain, Undeliverable, Skipped) as outcome:
                        outcomes.append((delivery, outcome))
                    except NotFound:
                        outcomes.append((delivery, Skipped("Its reading has been erased.")))
                    if self._stopping or time.monotonic() > until:
                        break
        except Exception as error:
            if not isinstance(error, NotSent):
                log.exception("A delivery to destination %s broke off.", destination.id)
            fault = error if isinstance(error, NotSent) else TryAgain("The gateway failed. Its log tells more.")
            outcomes += [(delivery, fault) for delivery in some[len(outcomes) :][:1]]
        return outcomes


def _next(db: Connection, destination_id: str) -> list[AnyRow]:
    some: list[AnyRow] = []
    for bulk in (False, True):
        due = select(deliveries).where(*_due(destination_id, bulk)).order_by(deliveries.c.due)
        some += db.execute(due.limit(_ROUND - len(some)), {"now": time.time()})
    return some


def _backoff_s(failures: int, longest_s: float) -> float:
    return min(2.0 ** min(failures, 20), longest_s)


def _noted(delivery: AnyRow, outcome: NotSent | None) -> dict[str, Any]:
    status, due = (
        "delivered" if outcome is None else "skipped" if isinstance(outcome, Skipped) else "failed",
        time.time(),
    )
    if isinstance(outcome, Unreachable):
        status = "pending"  # and last in line, in case it is this one that makes the other side hang
    elif isinstance(outcome, TryAgain) and due - created(delivery.id) < GIVE_UP_AFTER_S:
        status, due = "pending", due + _backoff_s(delivery.attempts, _LONGEST_WAIT_S)
    problem = outcome and str(outcome)[:1000]
    return {"its_id": delivery.id, "status": status, "due": due, "attempts": delivery.attempts + 1, "problem": problem}
