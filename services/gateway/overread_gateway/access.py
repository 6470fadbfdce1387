"""What a caller may do, and which cohorts, models, cases, readings, jobs and artifacts it reaches.

Every route depends on `authorize`. What a body or a query names, the route checks with `Caller.need_model`,
`Caller.need_cohort` or `need`, and it narrows a list with `among` or a condition such as `reached_jobs`.
"""

import time
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Annotated, Any

from fastapi import Depends
from sqlalchemy import ColumnElement, Connection, Table, and_, cast, or_, select, true
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection

from overread_gateway.paths import named_in_path
from overread_runtime.record import Record
from overread_runtime.record.keys import Caller
from overread_runtime.record.schema import artifacts, cases, cohorts, jobs, members, models, readings
from overread_runtime.roles import ROLES, Action

Condition = ColumnElement[bool]


def caller_of(request: HTTPConnection) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


async def _calling(request: HTTPConnection) -> Caller:
    return caller_of(request)


Calling = Annotated[Caller, Depends(_calling)]


def may(request: HTTPConnection, action: Action) -> bool:
    return action in ROLES[caller_of(request).role]


def authorize(action: Action, minds_reach: bool = False) -> Any:
    """The dependency that every route passes through. It checks the role, and all that the route's path names.

    A route whose path names nothing that is known here is closed to limited callers, unless it `minds_reach` itself.
    """

    async def check(request: HTTPConnection) -> None:
        caller = caller_of(request)
        caller.need(action)
        if not caller.is_limited:
            return
        named = named_in_path(request.scope)
        if not minds_reach and not (named and all(kind in ("models", "cohorts", *_BY_ID) for kind, _ in named)):
            raise caller.beyond("this route")
        for kind, value in named:
            if kind in _BY_ID:
                await run_in_threadpool(_need_in, request.app.state.context.record, caller, kind, value)
            elif kind == "models":
                caller.need_model(value)
            elif kind == "cohorts":
                caller.need_cohort(value)

    return Depends(check)


def among(column: ColumnElement[Any], names: Collection[str] | None) -> Condition:
    """For a column of names, and a caller's `cohorts` or `models`."""
    return true() if names is None else column.in_(sorted(names))


def reached_readings(caller: Caller) -> Condition:
    """A reading goes with its model."""
    return readings.c.model_id.in_(_models(caller)) if caller.is_limited else true()


def reached_cases(caller: Caller, case_id: ColumnElement[Any] = cases.c.id) -> Condition:
    """A case goes with any cohort that it is in, and with any model that has read it."""
    if not caller.is_limited:
        return true()
    member = select(members).where(members.c.case_id == case_id, members.c.cohort_id.in_(_cohorts(caller)))
    read = select(readings).where(readings.c.case_id == case_id, reached_readings(caller))
    return or_(member.correlate_except(members).exists(), read.correlate_except(readings).exists())


def reached_jobs(caller: Caller) -> Condition:
    """Measuring goes with its case. Other work needs both its model and the cohort that it works on."""
    if not caller.is_limited:
        return true()
    tested = among(jobs.c.options["cohort"].as_string(), caller.cohorts)
    return or_(
        reached_cases(caller, jobs.c.case_id),
        and_(jobs.c.task == "evaluate", jobs.c.model_id.in_(_models(caller)), tested),
        and_(jobs.c.task != "evaluate", jobs.c.model_id.in_(_models(caller, with_cohort=True))),
    )


def _reached_artifacts(caller: Caller) -> Condition:
    """A model's files can hold its cases."""
    return or_(reached_cases(caller, artifacts.c.case_id), artifacts.c.model_id.in_(_models(caller, with_cohort=True)))


def _cohorts(caller: Caller) -> Any:
    return select(cohorts.c.id).where(among(cohorts.c.name, caller.cohorts)).correlate(None)


def _models(caller: Caller, with_cohort: bool = False) -> Any:
    query = select(models.c.id).where(among(models.c.name, caller.models)).correlate(None)
    return query.where(models.c.cohort_id.in_(_cohorts(caller))) if with_cohort else query


_BY_ID: dict[str, tuple[Table, Callable[[Caller], Condition]]] = {
    "cases": (cases, reached_cases),
    "readings": (readings, reached_readings),
    "jobs": (jobs, reached_jobs),
    "artifacts": (artifacts, _reached_artifacts),
}


def need(db: Connection, caller: Caller, kind: str, its_id: str) -> None:
    """`kind` is `cases`, `readings`, `jobs` or `artifacts`. That there is no such id is left for the route to say."""
    table, reached = _BY_ID[kind]
    if caller.is_limited:
        found = db.execute(select(table.c.id, reached(caller).label("is_reached")).where(table.c.id == its_id)).first()
        if found and not found.is_reached:
            raise caller.beyond(f"this {kind.removesuffix('s')}")


def _need_in(record: Record, caller: Caller, kind: str, its_id: str) -> None:
    with record.read() as db:
        need(db, caller, kind, its_id)


def need_cohorts_of_case(db: Connection, caller: Caller, case_id: str) -> None:
    """To change a case is to change every cohort that it is in."""
    if caller.is_limited:
        for name in db.scalars(select(cohorts.c.name).join(members).where(members.c.case_id == case_id)):
            caller.need_cohort(name)


def need_cohort_of_model(db: Connection, caller: Caller, model_id: str) -> None:
    """For what holds or shows the cases that a version was trained on."""
    if caller.is_limited:
        caller.need_cohort(db.scalar(select(cohorts.c.name).join(models).where(models.c.id == model_id)))


def screened(request: HTTPConnection, shown: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Readings as the caller may see them. Their neighbours are cases of the model's cohort, and named only with it."""
    if not (caller := caller_of(request)).is_limited:
        return shown
    record = request.app.state.context.record
    return [
        reading
        if caller.cohorts and _cohort_of(record, reading["model"], int(time.monotonic())) in caller.cohorts
        else {**reading, "neighbours": [{**each, "case": None, "source": ""} for each in reading["neighbours"]]}
        for reading in shown
    ]


@lru_cache
def _cohort_of(record: Record, version: str, _second: int) -> str | None:
    label = models.c.name.concat("@").concat(cast(models.c.version, models.c.name.type))
    with record.read() as db:
        name: str | None = db.scalar(select(cohorts.c.name).join(models).where(label == version))
    return name
