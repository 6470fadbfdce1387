"""Which readings a list or an export is asked for."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, Query
from sqlalchemy import Connection

from overread.errors import WrongCall
from overread_client.schemas import State
from overread_gateway.readings.queries import READINGS
from overread_gateway.worklist import finding
from overread_runtime.record.database import AnyRow
from overread_runtime.record.keys import Caller
from overread_runtime.record.schema import first_id_at, readings

_SEARCH = "The start of a patient's id, an order or a file's name, in any case. Results are in the order of those."


@dataclass
class Filters:
    model: Annotated[str | None, Query(description="A name for all its versions, or `name@2`.")] = None
    patient: str | None = None
    order: str | None = None
    state: Annotated[list[State] | None, Query()] = None
    search: Annotated[str, Query(max_length=200, description=_SEARCH)] = ""
    since: Annotated[datetime | None, Query(description="Only those made from then on. With no zone it is UTC.")] = None
    until: Annotated[datetime | None, Query(description="Only those made before then.")] = None

    def __post_init__(self) -> None:
        self._whose = {name: value for name in ("patient", "order") if (value := getattr(self, name)) is not None}
        self.is_search = bool(self.search.strip()) and not self._whose
        if self.is_search and (self.since or self.until):
            raise WrongCall("`search` cannot be limited in time. Give `patient` or `order` instead.")

    def rows(self, db: Connection, caller: Caller, cursor: str | None, count: int, newest: bool) -> list[AnyRow]:
        """The next ones after the cursor."""
        first, end = _id_at(self.since) if self.since else "", _id_at(self.until) if self.until else "g"
        after = cursor or (end if newest else first)
        if self.model is None and not (self._whose or self.state or self.is_search or caller.is_limited):
            ids = finding.all_readings(db, after, count, newest)
        else:
            versions, states = finding.versions_of(db, caller, self.model), self.state or finding.STATES
            if self.is_search:
                ids = finding.searched(db, self.search, versions, states, cursor, count)
            else:
                ids = finding.listed(db, versions, states, after, count, newest, self._whose)
        found = {row.id: row for row in db.execute(READINGS.where(readings.c.id.in_(ids)))}
        return [found[each] for each in ids if each in found and first <= each < end]


def _id_at(moment: datetime) -> str:
    return first_id_at(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


Filtered = Annotated[Filters, Depends()]
