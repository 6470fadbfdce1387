"""Add cases to a cohort. A case that comes again under its key is updated, so any import can be repeated."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from pydantic_core import to_json
from sqlalchemy import Connection, insert, select, update
from sqlalchemy.exc import IntegrityError
from starlette.datastructures import UploadFile

from overread.cases import Case, File, as_dict
from overread.errors import WrongCall
from overread.gathering import gather_tables
from overread.learned.weights import pinned
from overread.modality import find_modality
from overread_client import schemas as s
from overread_gateway import bodies, intake
from overread_gateway.cohorts.queries import find_cohort, members_of, present_cases
from overread_gateway.context import Context
from overread_runtime import artifacts
from overread_runtime.record import Record
from overread_runtime.record.database import AnyRow, Conflict, NotFound, chunks
from overread_runtime.record.schema import cases, cohorts, members, new_id, new_ids, readings
from overread_runtime.record.statements import Statement
from overread_runtime.record.worklist import search_keys

_ADD_CASES, _ADD_MEMBERS = Statement(insert(cases)), Statement(insert(members))


def create_cohort(record: Record, wanted: s.NewCohort) -> bool:
    """True if the cohort is new."""
    pinned(find_modality(wanted.modality), wanted.options)  # refuses options that cannot be met
    try:
        with record.write() as db:
            db.execute(insert(cohorts).values(id=new_id(), **wanted.model_dump()))
        return True
    except IntegrityError:
        with record.write() as db:
            cohort = find_cohort(db, wanted.name)
            if cohort.modality != wanted.modality:
                raise Conflict(f"{wanted.name!r} holds {cohort.modality} cases. Choose another name.") from None
            if wanted.options:
                db.execute(update(cohorts).where(cohorts.c.id == cohort.id).values(options=wanted.options))
        return False


def add_files(gateway: Context, name: str, sent: Sequence[tuple[s.Membership, Sequence[UploadFile]]]) -> list[s.Case]:
    """All of the cases in one transaction, or none."""
    cohort = _cohort_for(gateway.record, name, rows=False)
    modality = find_modality(cohort.modality)
    options = modality.parse_options(pinned(modality, cohort.options))
    keys = [about.key for about, _ in sent if about.key]
    if len(set(keys)) < len(keys):
        raise WrongCall("Two of the cases have the same key.")
    gateway.backlog.admit("slow", len(sent), readings=False)
    ids, tickets, joining, repeated = [], [], [], []
    all_uploads = [upload for _, uploads in sent for upload in uploads]
    with intake.stored_uploads(gateway.store, all_uploads) as stored, gateway.record.write() as db:
        find_cohort(db, name, lock=True)
        known, rest = _by_key(db, cohort.id, keys), iter(stored)
        for about, uploads in sent:
            case, files = bodies.as_case(about, bodies.name_of(uploads[0])), list(islice(rest, len(uploads)))
            if member := known.get(about.key):
                _take_again(db, member, replace(case, label=about.label), files)
                ids.append(member.case_id)
                repeated += files
            else:
                ids.append(intake.add_case(db, modality, options, case, files))
                joining.append(_member(cohort.id, ids[-1], about.label, about.key))
                tickets.append(intake.ask_to_measure(db, ids[-1], options, "slow"))
        if joining:
            db.execute(insert(members), joining)
        added = present_cases(db, db.execute(members_of(cohort.id).where(cases.c.id.in_(ids))).all())
    artifacts.discard(gateway.store, repeated)
    gateway.queues.send(tickets)
    return sorted(added, key=lambda case: ids.index(case.id))


def _take_again(db: Connection, member: AnyRow, case: Case, files: Sequence[artifacts.Stored]) -> None:
    checksums = [a.sha256 for a in artifacts.of_case(db, member.case_id) if a.kind == "upload"]
    if checksums != [file.sha256 for file in files]:
        raise Conflict(f"The key {member.key!r} belongs to a case with other files. Use a new key.")
    _relabel(db, member.cohort_id, member.case_id, case.label)
    details = {"source": case.source, "patient": case.patient, "order": case.order, "attributes": case.attributes}
    _describe_again(db, member.case_id, details)


def add_row(gateway: Context, name: str, row: s.LabelledRow) -> s.Case:
    cohort = _cohort_for(gateway.record, name, rows=True)
    case = replace(bodies.as_case(row, row.patient or "1"), label=row.label)
    with gateway.record.write() as db:
        [case_id] = add_rows(db, cohort, [(row.key, case)])
        if row.key:
            details = intake.case_row(case_id, cohort.modality, case)
            _describe_again(db, case_id, details)
        return _present(db, cohort.id, case_id)


def add_tables(gateway: Context, name: str, columns: s.TableColumns, files: Sequence[File]) -> s.Import:
    cohort = _cohort_for(gateway.record, name, rows=True)
    gathered = gather_tables(files, columns.label, columns.id_column)
    ids, keyed = [], _keyed(gathered.cases)
    for chunk in chunks(gathered.cases):
        some = list(islice(keyed, len(chunk)))
        with gateway.record.write() as db:
            ids += add_rows(db, cohort, some)
            if gathered.id_column:
                db.execute(update(cohorts).where(cohorts.c.id == cohort.id).values(id_column=gathered.id_column))
    rejected = [error.reading for error in gathered.rejected]
    return s.Import(cases=ids, unlabelled=gathered.unlabelled, rejected=rejected, id_column=gathered.id_column)


def _keyed(rows: Sequence[Case]) -> Iterator[tuple[str, Case]]:
    """A row is known by its id and values. Without an id, equal rows of two tables may be two patients."""
    seen: Counter[bytes] = Counter()
    for case in rows:
        owner = (case.source, case.patient) if case.patient else (case.table, case.label)
        digest = hashlib.sha256(to_json([owner, as_dict(case.measurements)])).digest()[:16]
        seen[digest] += 1
        yield f"{digest.hex()}-{seen[digest]}", case


def add_rows(db: Connection, cohort: AnyRow, rows: Sequence[tuple[str | None, Case]]) -> list[str]:
    find_cohort(db, cohort.name, lock=True)
    known = _by_key(db, cohort.id, [key for key, _ in rows])
    ids, new_cases, new_members = [], [], []
    for fresh_id, (key, case) in zip(new_ids(len(rows)), rows, strict=True):
        member = known.get(key)
        ids.append(member.case_id if member else fresh_id)
        if member is None:
            new_cases.append(intake.case_row(fresh_id, cohort.modality, case))
            new_members.append(_member(cohort.id, fresh_id, case.label, key))
        elif member.label != case.label:
            _relabel(db, cohort.id, member.case_id, case.label)
    if new_cases:
        _ADD_CASES.run(db, new_cases)
        _ADD_MEMBERS.run(db, new_members)
    return ids


def _cohort_for(record: Record, name: str, rows: bool) -> AnyRow:
    with record.read() as db:
        cohort = find_cohort(db, name)
    if find_modality(cohort.modality).takes_rows != rows:
        wanted = "files, sent to its /cases" if rows else "rows, as JSON to its /cases or as a file to its /tables"
        raise WrongCall(f"The {cohort.modality} cohort {name!r} takes {wanted}.")
    return cohort


def _by_key(db: Connection, cohort_id: str, keys: Sequence[str | None]) -> dict[str | None, AnyRow]:
    query = select(members).where(members.c.cohort_id == cohort_id, members.c.key.in_(keys))
    return {member.key: member for member in db.execute(query)}


def _member(cohort_id: str, case_id: str, label: str | None, key: str | None) -> dict[str, str | None]:
    return {"cohort_id": cohort_id, "case_id": case_id, "label": label, "key": key}


def _relabel(db: Connection, cohort_id: str, case_id: str, label: str | None) -> None:
    db.execute(
        update(members).where(members.c.cohort_id == cohort_id, members.c.case_id == case_id).values(label=label)
    )


def _describe_again(db: Connection, case_id: str, details: dict[str, Any]) -> None:
    db.execute(update(cases).where(cases.c.id == case_id).values(details))
    keys = search_keys(details["patient"], details["source"], details["order"])
    db.execute(update(readings).where(readings.c.case_id == case_id).values(keys))


def change_member(record: Record, name: str, case_id: str, change: s.MemberChange) -> s.Case:
    with record.write() as db:
        cohort = find_cohort(db, name, lock=True)
        its_place = update(members).where(members.c.cohort_id == cohort.id, members.c.case_id == case_id)
        if not db.execute(its_place.values({"label": members.c.label} | change.model_dump(exclude_none=True))).rowcount:
            raise NotFound(f"The cohort {name!r} has no case {case_id}.")
        return _present(db, cohort.id, case_id)


def _present(db: Connection, cohort_id: str, case_id: str) -> s.Case:
    return present_cases(db, db.execute(members_of(cohort_id).where(cases.c.id == case_id)).all())[0]
