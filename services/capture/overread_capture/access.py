"""What the key behind a stream may ask for."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from sqlalchemy import Text, cast, select
from sqlalchemy.exc import OperationalError

from overread.errors import OverreadError, WrongCall
from overread_client import Client
from overread_runtime.record import Record
from overread_runtime.record.database import NotFound
from overread_runtime.record.keys import bearer_token, find_key
from overread_runtime.record.schema import cohorts, models
from overread_runtime.roles import ROLES, Action
from overread_runtime.stubs import capture_pb2 as pb

T = TypeVar("T")

_RECHECK_S = 1.0


class Unauthorized(Exception):
    """Ends the stream."""


class Forbidden(OverreadError):
    code = "forbidden"
    status = 403


class Caller:
    def __init__(self, record: Record, gateway_url: str, authorization: str) -> None:
        self._record, self._gateway_url, self._key = record, gateway_url, bearer_token(authorization)
        self.id, self._role = self._look_up()
        self._checked = time.monotonic()
        self._require(Action.REQUEST_READINGS)

    def call(self, request: Callable[[Client], T]) -> T:
        """With the caller's own key, so that the gateway decides what comes back."""
        with Client(self._gateway_url, self._key) as client:
            return request(client)

    def stay_valid(self) -> None:
        """A stream lasts for hours, and must end when its key is revoked."""
        if time.monotonic() - self._checked > _RECHECK_S:
            with suppress(OperationalError):  # advice needs no record, and the gateway checks each delivery
                self._look_up()
            self._checked = time.monotonic()

    def check(self, request: pb.Request) -> None:
        if request.WhichOneof("kind") in ("force", "choose", "eyes"):
            self._require(Action.DIRECT_CAPTURE)
        if request.HasField("begin"):
            if not request.begin.consent:
                raise WrongCall("A visit needs the patient's consent.")
            if request.begin.cohort:
                self._require(Action.ADD_CASES)
            with suppress(OperationalError):
                self._check_destination(request.begin)

    def _look_up(self) -> tuple[str, str]:
        with self._record.read() as db:
            if key := find_key(db, self._key):
                return key.person_id or key.id, key.role  # a person's outbox outlasts one sign-in
        raise Unauthorized("Send a valid key as the metadata `authorization: Bearer KEY`.")

    def _require(self, action: Action) -> None:
        if action not in ROLES[self._role]:
            raise Forbidden(f"A key with the role {self._role} may not {action}.")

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
