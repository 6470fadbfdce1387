"""Which cases are a patient's, and which are copies of a case."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, Connection, Select, Text, cast, or_, select

from overread.tables.names import name_key
from overread.tables.rows import ID_NAMES
from overread_runtime.record.database import AnyRow, chunks
from overread_runtime.record.schema import artifacts, cases, members, models, readings, series, series_readings
from overread_runtime.record.worklist import REVIEWED_KEY

_MOST_SIMILAR = 20
_ROW_NUMBER = re.compile("[1-9][0-9]{0,5}")  # the source of a row that came with no id


@dataclass
class Chosen:
    cases: set[str] = field(default_factory=set)
    similar: list[str] = field(default_factory=list)


def filed_under(db: Connection, patient: str) -> set[str]:
    return set(db.scalars(select(cases.c.id).where(cases.c.patient == patient)))


def of_patient(db: Connection, patient: str) -> Chosen:
    """Those filed under the id, and of the cases that name no patient, those that bear the id or the same files."""
    chosen = Chosen(filed_under(db, patient))
    word = re.compile(rf"(?<![^\W_]){re.escape(patient)}(?![^\W_])", re.IGNORECASE)
    id_columns = (summary["id_column"] for summary in db.scalars(select(models.c.summary)) if summary)
    id_names = {*ID_NAMES, *map(name_key, filter(None, id_columns))}
    for row in _mentions(db, patient):
        cells = {**row.attributes, **row.measurements}
        if row.patient is None and _bears(patient, row.source, cells, id_names):
            chosen.cases.add(row.id)
        elif row.patient != patient and len(chosen.similar) < _MOST_SIMILAR:
            texts = (row.source, row.patient, row.order, *cells.values())
            chosen.similar += [row.id] if any(isinstance(each, str) and word.search(each) for each in texts) else []
    chosen.cases |= _with_the_same_files(db, chosen.cases)
    return chosen


def _mentions(db: Connection, patient: str) -> Iterator[AnyRow]:
    texts = (
        cases.c.source,
        cases.c.patient,
        cases.c.order,
        *(cast(c, Text) for c in (cases.c.attributes, cases.c.measurements)),
    )
    needle = patient.replace("\0", "\ufffd").encode(errors="replace").decode()
    query = select(cases).where(or_(*(each.icontains(needle, autoescape=True) for each in texts)))
    return iter(db.execute(query, execution_options={"yield_per": 2000}))


def _bears(patient: str, source: str, cells: dict[str, object], id_names: set[str]) -> bool:
    if source == patient and not _ROW_NUMBER.fullmatch(source):
        return True
    spelt = {name: f"{cell:.17g}" if isinstance(cell, float) else str(cell).strip() for name, cell in cells.items()}
    return any(cell == patient and name_key(name) in id_names for name, cell in spelt.items())


def _with_the_same_files(db: Connection, case_ids: Collection[str]) -> set[str]:
    """A cohort's photo that was sent again to be read, with no patient, is still that patient's photo."""
    uploaded = artifacts.c.kind == "upload"
    theirs = _found(db, select(artifacts.c.sha256).where(uploaded), artifacts.c.case_id, case_ids)
    unnamed = select(artifacts.c.case_id).join(cases).where(uploaded, cases.c.patient.is_(None))
    files = defaultdict(set)
    for some in chunks(list(_found(db, unnamed, artifacts.c.sha256, theirs))):
        query = select(artifacts.c.case_id, artifacts.c.sha256).where(uploaded, artifacts.c.case_id.in_(some))
        for case_id, sha256 in db.execute(query):
            files[case_id].add(sha256)
    return {case_id for case_id, its_own in files.items() if its_own <= theirs}


def alike(db: Connection, case_ids: Collection[str]) -> list[str]:
    """Cases with no patient that may be copies of these. They are only shown: two patients' rows can be equal."""
    values = cast(cases.c.measurements, Text)
    theirs = _found(db, select(values).where(values != "{}"), cases.c.id, case_ids)
    same = _found(db, select(cases.c.id).where(cases.c.patient.is_(None)), values, theirs)
    return sorted((same | _with_the_same_files(db, case_ids)) - set(case_ids))[:_MOST_SIMILAR]


def with_copies(db: Connection, case_ids: Collection[str]) -> set[str]:
    """Overread's own copies: a row and the one that its review put in a cohort, a DICOM series and its cases."""
    found = set(case_ids)
    keys = _found(db, select(members.c.key).where(members.c.key.startswith(REVIEWED_KEY)), members.c.case_id, found)
    found |= {key.removeprefix(REVIEWED_KEY) for key in keys}
    found |= _found(db, select(members.c.case_id), members.c.key, [REVIEWED_KEY + each for each in found])
    linked = series.join(series_readings).join(readings)
    found |= _found(db, select(series.c.case_id).select_from(linked), readings.c.case_id, found)
    found |= _found(db, select(readings.c.case_id).select_from(linked), series.c.case_id, found)
    return existing(db, found)


def existing(db: Connection, case_ids: Collection[str]) -> set[str]:
    return _found(db, select(cases.c.id), cases.c.id, case_ids)


def _found(db: Connection, query: Select[str], column: ColumnElement[str], values: Collection[str]) -> set[str]:
    return {each for some in chunks(list(values)) for each in db.scalars(query.where(column.in_(some)))}
