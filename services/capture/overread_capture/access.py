"""What the key behind a stream may ask for."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from sqlalchemy import Text, cast, select
from sqlalchemy.exc import OperationalError

from overread.errors import WrongCall
from overread_client import Client
from overread_client.trust import pinned
from overread_runtime import tracing
from overread_runtime.rates import Refusals
from overread_runtime.record import Record, audit, keys
from overread_runtime.record.database import NotFound
from overread_runtime.record.keys import bearer_token
from overread_runtime.record.schema import cohorts, models
from overread_runtime.roles import Action
from overread_runtime.settings import Settings
from overread_runtime.stubs import capture_pb2 as pb

T = TypeVar("T")

_RECHECK_S = 1.0

_refusals = Refusals()


class Unauthorized(Exception):
    """Ends the stream."""


class Caller:
    def __init__(self, record: Record, settings: Settings, authorization: str) -> None:
        self._record, self._settings, self._key = record, settings, bearer_token(authorization)
        self._holder, self._checked = self._look_up(), time.monotonic()
        self.id = self._holder.person_id or self._holder.id  # a person's outbox outlasts one sign-in
        self._holder.need(Action.REQUEST_READINGS)
        self._write(self._holder.did("watch", "read"))

    def call(self, request: Callable[[Client], T]) -> T:
        """With the caller's own key, so that the gateway decides what comes back."""
        with Client(
            self._settings.gateway_url, self._key, ca=pinned(self._settings.gateway_cert), headers=tracing.carried()
        ) as client:
            return request(client)

    def stay_valid(self, is_idle: bool = False) -> None:
        """A stream lasts for hours. Once its key has ended, it takes and gives no further message."""
        if time.monotonic() - self._checked > (_RECHECK_S if is_idle else 0):
            try:
                self._holder, self._checked = self._look_up(), time.monotonic()
            except OperationalError:  # advice needs no record, and the gateway checks each delivery
                self._checked = time.monotonic() + _RECHECK_S

    def check(self, request: pb.Request) -> None:
        try:
            if request.WhichOneof("kind") in ("force", "choose", "eyes"):
                self._holder.need(Action.DIRECT_CAPTURE)
            if request.HasField("begin"):
                self._check_visit(request.begin)
        except keys.Forbidden:
            self._note_refusal(self._holder, 403)
            raise

    def _check_visit(self, begin: pb.Begin) -> None:
        if not begin.consent:
            raise WrongCall("A visit needs the patient's consent.")
        if begin.cohort:
            self._holder.need(Action.ADD_CASES)
            self._holder.need_cohort(begin.cohort)
        if begin.model:
            self._holder.need_model(begin.model)
        with suppress(OperationalError):
            self._check_destination(begin)

    def _look_up(self) -> keys.Caller:
        with self._record.read() as db:
            holder = keys.find_callers(db, [self._key]).get(self._key)
        if holder and holder.is_valid:
            return holder
        self._note_refusal(holder, 401)
        raise Unauthorized("Send a valid key as the metadata `authorization: Bearer KEY`.")

    def _note_refusal(self, holder: keys.Caller | None, status: int) -> None:
        entry = holder.did("watch", "refused", (), status) if holder else audit.Entry("watch", "refused", status=status)
        if _refusals.is_listed(entry.key, entry.person):
            with suppress(OperationalError):
                self._write(*_refusals.take_counts(), entry)

    def _write(self, *entries: audit.Entry) -> None:
        with self._record.write() as db:
            audit.append(db, entries)

    def _check_destination(self, begin: pb.Begin) -> None:
        """A wrong name must show now, not once the patient has gone."""
        query = select(cohorts.c.id).where(cohorts.c.modality == "face")
        if begin.model:
            name, numbered, version = begin.model.partition("@")
            query = query.join_from(cohorts, models).where(models.c.name == name, models.c.version.is_not(None))
            query = query.where(cast(models.c.version, Text) == version) if numbered else query
        elif begin.cohort:
            query = query.where(cohorts.c.name == begin.cohort)
        else:
            return
        with self._record.read() as db:
            if db.execute(query).first() is None:
                raise NotFound(
                    f"There is no face {'model' if begin.model else 'cohort'} {begin.model or begin.cohort!r}."
                )
