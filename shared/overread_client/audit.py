"""The gateway's objects for the audit trail."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, StringConstraints

from overread.objects import Object
from overread_client.schemas import Id, Page

Outcome = Literal["read", "changed", "refused", "failed"]
CHECKPOINT_PATTERN = r"^[0-9]{1,18}:[0-9a-f]{64}$"
Checkpoint = Annotated[str, StringConstraints(pattern=CHECKPOINT_PATTERN)]


class AuditEntry(Object):
    number: int
    time: datetime
    key: Id | None = Field(description="Null for a stranger, a command on the record, or Overread itself.")
    person: Id | None
    outcome: str = Field(examples=["read"])
    action: str = Field(description="The route's `operationId`.", examples=["get_reading"])
    status: int | None
    calls: int = Field(description="How many calls it stands for. 0 where it goes on with an earlier entry's ids.")
    about: list[str] = Field(description="Ids of readings, cases, artifacts, jobs, models, cohorts, keys and people.")
    hash: str


class AuditPage(Page[AuditEntry]):
    names: dict[str, str] = Field({}, description="If asked for: what its keys, people, models and cohorts are called.")


class AuditSearch(Object):
    """An entry must match all that is given."""

    who: str | None = Field(None, max_length=200, description="A key's or a person's id, a key's name, or a username.")
    about: str | None = Field(None, pattern="^[0-9a-f]{32}$", description="An id.")
    patient: str | None = Field(None, max_length=1024, description="Any of their cases, readings and files.")
    model: str | None = Field(None, max_length=100)
    cohort: str | None = Field(None, max_length=100)
    outcome: Outcome | None = None
    action: str | None = Field(None, pattern=r"^\w{1,100}$")
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    newest: bool = Field(False, description="Newest first, instead of oldest.")
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, pattern="^[0-9]{1,18}$", description="A page's `next_cursor`.")
    names: bool = False


class Verification(Object):
    intact: bool
    entries: int = Field(description="How many were sound, up to the first fault.")
    checkpoint: str = Field(description="The last sound entry's number and hash. Keep it elsewhere, and give it later.")
    fault: str | None
