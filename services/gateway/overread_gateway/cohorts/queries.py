"""Cohorts and cases, from the record to the API's objects."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Select, func, select

from overread_client.schemas import Artifact, Case, Cohort
from overread_runtime.record.database import AnyRow, NotFound
from overread_runtime.record.jobs import ACTIVE
from overread_runtime.record.schema import artifacts, cases, cohorts, created, members


def find_cohort(db: Connection, name: str, lock: bool = False) -> AnyRow:
    """With `lock`, other writers to this cohort wait until the transaction ends."""
    query = select(cohorts).where(cohorts.c.name == name)
    if cohort := db.execute(query.with_for_update(key_share=True) if lock else query).first():
        return cohort
    raise NotFound(f"There is no cohort {name!r}. Give `overread train` some cases, or POST /v1/cohorts.")


def find_case(db: Connection, case_id: str, lock: bool = False) -> AnyRow:
    query = select(cases).where(cases.c.id == case_id)
    if case := db.execute(query.with_for_update(key_share=True) if lock else query).first():
        return case
    raise NotFound(f"There is no case {case_id}.")


def present_cohort(db: Connection, row: AnyRow) -> Cohort:
    kinds = (members.c.label, members.c.excluded, cases.c.status)
    query = select(*kinds, func.count()).join_from(members, cases).where(members.c.cohort_id == row.id)
    labels, others = Counter[str](), Counter[str]()
    for label, excluded, status, count in db.execute(query.group_by(*kinds).order_by(members.c.label)):
        if excluded or status == "rejected":
            others["excluded" if excluded else "rejected"] += count
        else:
            labels[label] += count
            others["measuring"] += count * (status in ACTIVE)
    return Cohort(**row._asdict(), cases=labels.total(), labels=labels, **others, created=created(row.id))


def members_of(cohort_id: str) -> Select[*tuple[Any, ...]]:
    return (
        select(cases, members.c.label, members.c.key, members.c.excluded)
        .join(members)
        .where(members.c.cohort_id == cohort_id)
    )


def present_cases(db: Connection, rows: Sequence[AnyRow]) -> list[Case]:
    current = artifacts.c.kind.in_(["annotation", "picture"]) & (artifacts.c.revision == cases.c.revision)
    shown = (artifacts.c.case_id.in_([row.id for row in rows]), (artifacts.c.kind == "upload") | current)
    owned = defaultdict(list)
    for artifact in db.execute(select(artifacts).join(cases).where(*shown).order_by(artifacts.c.id)):
        owned[artifact.case_id].append(Artifact(**artifact._asdict()))
    return [Case(**row._asdict(), artifacts=owned[row.id], created=created(row.id)) for row in rows]
