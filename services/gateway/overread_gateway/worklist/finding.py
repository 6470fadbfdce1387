"""Find a page of readings in a time that does not grow with the record.

Each index starts with the model's version. A query takes one page's worth from each version, in the index's own order,
and merges these runs.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any, Literal, get_args

from sqlalchemy import CompoundSelect, Connection, Select, bindparam, or_, select, tuple_, union_all

from overread.errors import WrongCall
from overread_client.schemas import State
from overread_gateway.models.queries import find_version
from overread_runtime.record.schema import cases, models, readings
from overread_runtime.record.worklist import search_key

STATES: tuple[str, ...] = get_args(State)

_Walk = Literal["state", "patient", "patient_key", "source_key"]  # one state or patient by id, or a range of keys
_AT_ONCE = 100  # SQLite joins up to 500 queries into one


def versions_of(db: Connection, model: str | None) -> Sequence[str]:
    """The ids of `name@2`, of all versions of `name`, or of all models."""
    query = select(models.c.id).where(models.c.version.is_not(None))
    if model is None:
        return db.scalars(query).all()
    version = find_version(db, model)
    return [version.id] if "@" in model else db.scalars(query.where(models.c.name == model)).all()


def listed(
    db: Connection,
    versions: Sequence[str],
    states: Sequence[str],
    cursor: str | None,
    count: int,
    newest: bool,
    patient: str | None = None,
) -> list[str]:
    """The ids after `cursor`."""
    after = {"cursor": cursor or ("g" if newest else "")}  # ids are hexadecimal
    if patient is None:
        return _first(db, "state", newest, list(product(versions, set(states))), after, count)
    whose = {"patient": patient, "key": search_key(patient), "states": list(states)}
    return _first(db, "patient", newest, [(each, "") for each in versions], after | whose, count)


def searched(
    db: Connection, text: str, versions: Sequence[str], states: Sequence[str], cursor: str | None, count: int
) -> list[str]:
    """Readings whose patient's id starts so, in the order of those ids; then those whose file's name does."""
    start = search_key(text)

    def first(walk: _Walk, most: int, key: bytes = start, after: str = "") -> list[str]:
        bounds = {"start": start, "end": start + b"\xff", "key": key, "cursor": after}  # no UTF-8 has that byte
        return _first(db, walk, False, [(each, "") for each in versions], bounds | {"states": list(states)}, most)

    if cursor is None:
        ids = first("patient_key", count)
    elif (last := db.execute(select(readings).where(readings.c.id == cursor)).first()) is None:
        raise WrongCall("The cursor's reading is gone. Search again from the start.")
    elif (last.patient_key or b"").startswith(start):
        ids = first("patient_key", count, last.patient_key, cursor)
    else:
        return first("source_key", count, max(last.source_key, start), cursor)
    return ids + first("source_key", count - len(ids)) if len(ids) < count else ids


def _first(
    db: Connection, walk: _Walk, newest: bool, runs: Sequence[tuple[str, str]], bounds: Mapping[str, object], count: int
) -> list[str]:
    found: list[tuple[Any, ...]] = []
    for some in (runs[start : start + _AT_ONCE] for start in range(0, len(runs), _AT_ONCE)):
        places = {f"{name}{n}": value for n, run in enumerate(some) for name, value in zip("ms", run, strict=True)}
        found += map(tuple, db.execute(_merged(walk, newest, len(some)), {**places, **bounds, "count": count}))
    return [row[-1] for row in sorted(found, reverse=newest)[:count]]


@lru_cache
def _merged(walk: _Walk, newest: bool, runs: int) -> CompoundSelect[*tuple[Any, ...]]:
    def first_of(query: Any) -> Any:
        columns = (each.desc() if newest else each for each in query.selected_columns)
        return query.order_by(*columns).limit(bindparam("count"))

    parts = (first_of(_run(walk, newest, n).where(readings.c.model_id == bindparam(f"m{n}"))) for n in range(runs))
    merged: CompoundSelect[*tuple[Any, ...]] = first_of(union_all(*(select(part.subquery()) for part in parts)))
    return merged


def _run(walk: _Walk, newest: bool, number: int) -> Select[*tuple[Any, ...]]:
    """What to sort by, the id last, for the readings after the cursor."""
    cursor, patient = bindparam("cursor", type_=readings.c.id.type), readings.c.patient_key
    start, end, last = (bindparam(name, type_=patient.type) for name in ("start", "end", "key"))
    by_id = select(readings.c.id).where(readings.c.id < cursor if newest else readings.c.id > cursor)
    if walk == "state":
        return by_id.where(readings.c.state == bindparam(f"s{number}"))
    # As an expression or a subquery, a filter cannot tempt the planner away from the index that has the order.
    in_state = readings.c.state.concat("").in_(bindparam("states", expanding=True))
    if walk == "patient":
        as_spelt = select(cases.c.patient).where(cases.c.id == readings.c.case_id).scalar_subquery()
        return by_id.where(patient == last, as_spelt == bindparam("patient"), in_state)
    key = readings.c[walk]
    rest = tuple_(key, readings.c.id) > tuple_(last, cursor)
    query = select(key, readings.c.id).where(key >= last, key < end, rest, in_state)
    return query if walk == "patient_key" else query.where(or_(patient.is_(None), patient < start, patient >= end))
