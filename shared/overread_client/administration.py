"""The gateway's objects for people, sign-ins, keys and the state of the services."""

import time
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, StringConstraints, model_validator

from overread.objects import Object
from overread_client.schemas import Id, Name, Request

Role = Literal["admin", "trainer", "clinician", "integration", "kiosk"]
Username = Annotated[
    str, StringConstraints(pattern=r"^\s*\w[\w.@+\-]{0,127}\s*$", strip_whitespace=True), Field(examples=["ward.admin"])
]
FullName = Annotated[
    str, StringConstraints(min_length=1, max_length=200, strip_whitespace=True), Field(examples=["Ward admin"])
]
Secret = Annotated[str, StringConstraints(max_length=1024), Field(repr=False)]


class Credentials(Request):
    username: Annotated[str, StringConstraints(max_length=1024, strip_whitespace=True)]
    password: Secret


class Token(Request):
    token: Secret = Field(description="From a one-time link.")


class Invited(Object):
    """Whom a one-time link is for. Both are null if it makes the first admin."""

    username: str | None = None
    name: str | None = None


class Welcome(Token):
    password: Secret
    username: Username | None = Field(None, description="Only the first admin chooses one.")
    name: FullName | None = None


class NewPassword(Request):
    old: Secret
    new: Secret


Names = Annotated[list[Name], Field(max_length=1000)]


class Reach(Object):
    """With both null, the role holds for all cohorts and models. Otherwise it holds only for those named."""

    cohorts: Names | None = None
    models: Names | None = None


class Grant(Request, Reach):
    """What a group at the identity provider gives. A role's name alone stands for it with no limits."""

    role: Role

    @model_validator(mode="before")
    @classmethod
    def _of_a_role(cls, given: object) -> object:
        return {"role": given} if isinstance(given, str) else given


class SignInMethods(Object):
    single_sign_on: bool = Field(description="Whether a browser can sign in at `/auth/oidc/start`.")


class Caller(Reach):
    """Who is calling, and what they may do."""

    name: str
    username: str | None = Field(description="Null for an API key.")
    role: str
    may: list[str] = Field(examples=[["view models", "request readings"]])
    single_sign_on: bool = False
    expires: datetime | None
    csrf: str = Field(description="With a cookie, send it as `X-CSRF-Token` in every call but a GET.")


class NewPerson(Request, Reach):
    username: Username
    name: FullName
    role: Role


class PersonChange(Request, Reach):
    """What is left out stays as it is."""

    name: FullName | None = None
    role: Role | None = None
    disabled: bool | None = None


class Person(Reach):
    id: Id
    username: str
    name: str
    role: str
    disabled: bool
    has_password: bool
    single_sign_on: bool = Field(False, description="The identity provider sets their name, role and reach.")
    created: datetime


class Invitation(Object):
    person: Person
    path: str = Field(description="After the gateway's address, the link at which they choose a password, once.")
    expires: datetime


class NewKey(Request, Reach):
    name: FullName = Field(examples=["PACS"])
    role: Role
    expires: AwareDatetime | None = Field(None, description="By default, never.")
    rate: int | None = Field(None, ge=1, le=10**9, description="Calls a minute, in place of the default limit.")


class Key(Reach):
    id: Id
    name: str
    role: str
    created: datetime
    expires: datetime | None = None
    rate: int | None = None
    key: str | None = Field(None, description="Only when it has just been made.")


class _Waiting(Object):
    oldest: datetime | None = Field(description="When the one that has waited longest was asked for.")

    @property
    def waited_s(self) -> float:
        return max(0, time.time() - self.oldest.timestamp()) if self.oldest else 0


class Queue(_Waiting):
    stage: str = Field(examples=["preprocess"])
    lane: str = Field(examples=["quick"])
    queued: int
    running: int
    failed: int = Field(0, description="In the last day.")
    workers: int = 0
    stalled: bool = Field(False, description="It has lacked a worker for longer than one takes to start.")

    @property
    def name(self) -> str:
        return f"{self.stage}-{self.lane}"


class Backlog(_Waiting):
    """What waits to be delivered to one destination."""

    destination: str
    kind: str
    state: Literal["well", "failing", "paused"]
    pending: int
    failed: int = Field(description="Given up in the last day.")


class Worker(Object):
    name: str = Field(description="Its host and process.")
    stage: str
    lanes: list[str]
    job: Id | None
    seen: datetime


class System(Object):
    version: str
    services: dict[str, bool] = Field(description="Whether each answers.")
    queues: list[Queue]
    workers: list[Worker]
    deliveries: list[Backlog] = Field([], description="What waits for each destination.")
    problems: list[str] = Field([], description="Why some work cannot be done.")
    warnings: list[str] = Field([], description="What needs a look, although work goes on.")
