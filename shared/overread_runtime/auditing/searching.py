"""Find entries by who, what and when."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, false, or_, select, union_all

from overread_client.audit import AuditEntry, AuditPage, AuditSearch
from overread_runtime.record.audit import is_id, presented
from overread_runtime.record.database import chunks
from overread_runtime.record.schema import (
    artifacts,
    audit,
    cases,
    cds_callers,
    cohorts,
    destinations,
    keys,
    model_names,
    people,
    readings,
)


def search(db: Connection, asked: AuditSearch) -> AuditPage:
    query = select(audit).where(*_conditions(db, asked)).limit(asked.limit + 1)
    rows = db.execute(query.order_by(audit.c.number.desc() if asked.newest else audit.c.number)).mappings().all()
    items = [AuditEntry(**presented(row), hash=row["hash"]) for row in rows[: asked.limit]]
    cursor = str(items[-1].number) if len(rows) > asked.limit else None
    return AuditPage(items=items, next_cursor=cursor, names=_names(db, items) if asked.names else {})


def _conditions(db: Connection, asked: AuditSearch) -> Iterator[ColumnElement[bool]]:
    def about_any(query: Any) -> ColumnElement[bool]:
        ids = db.scalars(query).all()
        return audit.c.about.regexp_match("|".join(ids)) if ids else false()

    if asked.cursor:
        yield audit.c.number < int(asked.cursor) if asked.newest else audit.c.number > int(asked.cursor)
    if asked.who:
        named = (
            select(keys.c.id).where(keys.c.name == asked.who),
            select(cds_callers.c.id).where(cds_callers.c.name == asked.who),
            select(people.c.id).where(people.c.username == asked.who.casefold()),
        )
        ids = [*filter(is_id, [asked.who]), *db.scalars(union_all(*named))]
        yield or_(audit.c.key.in_(ids), audit.c.person.in_(ids))
    if asked.about:
        yield audit.c.about.contains(asked.about)
    if asked.patient:
        theirs = select(cases.c.id).where(cases.c.patient == asked.patient)
        owned = (select(table.c.id).where(table.c.case_id.in_(theirs)) for table in (readings, artifacts))
        yield about_any(union_all(theirs, *owned))
    for table, name in ((model_names, asked.model), (cohorts, asked.cohort)):
        if name:
            yield about_any(select(table.c.id).where(table.c.name == name.partition("@")[0]))
    for column, wanted in ((audit.c.outcome, asked.outcome), (audit.c.action, asked.action)):
        if wanted:
            yield column == wanted
    if asked.since:
        yield audit.c.time_ms >= int(asked.since.timestamp() * 1000)
    if asked.until:
        yield audit.c.time_ms <= int(asked.until.timestamp() * 1000)


def _names(db: Connection, entries: list[AuditEntry]) -> dict[str, str]:
    """Those that an entry is about come first among its ids."""
    ids = list({each for entry in entries for each in (entry.key, entry.person, *entry.about[:3]) if each})
    columns = (
        keys.c.name,
        people.c.username,
        model_names.c.name,
        cohorts.c.name,
        cds_callers.c.name,
        destinations.c.name,
    )
    return {
        its_id: name
        for some in chunks(ids)
        for column in columns
        for its_id, name in db.execute(select(column.table.c.id, column).where(column.table.c.id.in_(some)))
    }
