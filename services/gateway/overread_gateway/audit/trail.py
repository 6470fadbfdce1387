"""Turn calls into entries, and write them in groups."""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fastapi.routing import iter_route_contexts
from sqlalchemy import Connection, select
from sqlalchemy.exc import OperationalError
from starlette.types import Scope

from overread_client.audit import Outcome
from overread_gateway.paths import named_in_path
from overread_gateway.together import Together
from overread_runtime.rates import Refusals
from overread_runtime.record import Record, audit
from overread_runtime.record.schema import cohorts, model_names

# Polled, and about no patient. Only their refusals are recorded.
ROUTINE = {"who_am_i", "renew_sign_in", "list_modalities", "get_job", "list_jobs", "get_system", "get_metrics"}

_NAMED = {"models": model_names, "cohorts": cohorts}
_REFUSED = (401, 403, 429)
_SAME_LIST_S, _MOST_LISTS = 300, 10_000
_PATIENCE_S = 10


class _Unwritten(NamedTuple):
    entry: audit.Entry
    named: Sequence[tuple[str, str]] = ()  # a name is a user's text, so its id is written


class Trail:
    def __init__(self, record: Record) -> None:
        self._record, self._writing, self._refusals = record, Together(self._write), Refusals()
        self._lists: dict[int, float] = {}

    async def record(
        self, scope: Scope, status: int, headers: Iterable[tuple[bytes, bytes]] = (), calls: int = 1
    ) -> None:
        """It returns once the call's entry is durable."""
        caller, about, is_refused = scope.get("caller"), scope["about"], status in _REFUSED
        key, person = (caller.id, caller.person_id) if caller else (None, None)
        if not (self._refusals.is_listed(key, person) if is_refused else caller or about):
            return
        routed = scope if "route" in scope else _routed(scope)
        action = getattr(routed.get("route"), "name", "no_route")
        if action in ROUTINE and not is_refused:
            return
        named = [*named_in_path(routed), *scope.get("named", ())]
        made = [value.decode("latin-1").rpartition("/")[2] for name, value in headers if name == b"location"]
        ids = (*(value for kind, value in named if kind not in _NAMED), *made, *about)
        about.clear()
        is_safe = scope.get("method", "GET") in ("GET", "HEAD") or action.startswith("preview")
        outcome: Outcome = "refused" if is_refused else "failed" if status >= 400 else "read" if is_safe else "changed"
        entry = audit.Entry(action, outcome, ids, key, person, status, calls)
        names = tuple(each for each in named if each[0] in _NAMED)
        if not (action.startswith("list_") and outcome == "read"):
            await self._writing.do(_Unwritten(entry, names))
        elif self._lists.get(same := hash((entry, names)), 0) < time.monotonic():  # a console polls its lists
            await self._writing.do(_Unwritten(entry, names))
            if len(self._lists) >= _MOST_LISTS:
                self._lists.clear()
            self._lists[same] = time.monotonic() + _SAME_LIST_S

    def refused(self, action: str) -> None:
        """A stranger who did not come by HTTP. It blocks until the entry is durable."""
        if self._refusals.is_listed(None, None):
            self._write([_Unwritten(audit.Entry(action, "refused"))])

    def write_counts(self) -> None:
        """Of the refusals that were too many to list."""
        if counts := self._refusals.take_counts():
            self._write([_Unwritten(entry) for entry in counts])

    def _write(self, group: list[_Unwritten]) -> None:
        """A change may have been made already, so its entry waits out a restart of the database."""
        deadline = time.monotonic() + _PATIENCE_S * any(each.entry.outcome == "changed" for each in group)
        while True:
            try:
                with self._record.write() as db:
                    ids = {named: _id_of(db, *named) for named in {n for each in group for n in each.named}}
                    audit.append(db, (e._replace(about=[*(ids[n] for n in named), *e.about]) for e, named in group))
                return
            except OperationalError:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(0.25)


def _id_of(db: Connection, kind: str, name: str) -> str:
    return db.scalar(select(_NAMED[kind].c.id).where(_NAMED[kind].c.name == name.partition("@")[0])) or ""


def _routed(scope: Scope) -> Scope:
    """The route that a call was meant for, if it was answered before the router saw it."""
    for route in iter_route_contexts(scope["app"].routes):
        if scope.get("method") in (route.methods or [None]) and (match := route.path_regex.match(scope["path"])):
            return {"route": route, "path_params": match.groupdict()}
    return {}
