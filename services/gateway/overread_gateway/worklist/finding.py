"""Find a page of readings in a time that does not grow with the record.

Each index starts with the model's version. A query takes one page's worth from each version, in the index's own order,
and merges these runs.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any, get_args

from sqlalchemy import CompoundSelect, Connection, Select, bindparam, cast, or_, select, tuple_, union_all

from overread.errors import WrongCall
from overread_client.schemas import State
from overread_gateway.access import among
from overread_gateway.models.queries import find_version
from overread_runtime.record.keys import Caller
from overread_runtime.record.schema import cases, models, readings
from overread_runtime.record.worklist import search_key

STATES: tuple[str, ...] = get_args(State)

_KEYS: tuple[str, ...] = ("patient_key", "order_key", "source_key")  # in the order in which a search tries them
_AT_ONCE = 100  # SQLite joins up to 500 queries into one


def versions_of(db: Connection, caller: Caller, model: str | None) -> Sequence[str]:
    """The ids of `name@2`, of all versions of `name`, or of all models that the caller reaches."""
    query = select(models.c.id).where(models.c.version.is_not(None), among(models.c.name, caller.models))
    if model is None:
        return db.scalars(query).all()
    caller.need_model(model)
    version = find_version(db, model)
    return [version.id] if "@" in model else db.scalars(query.where(models.c.name == model)).all()


def all_readings(db: Connection, cursor: str, count: int, newest: bool) -> list[str]:
    after = readings.c.id < cursor if newest else readings.c.id > cursor
    query = select(readings.c.id).where(after).order_by(readings.c.id.desc() if newest else readings.c.id)
    return list(db.scalars(query.limit(count)))


def listed(
    db: Connection,
    versions: Sequence[str],
    states: Sequence[str],
    cursor: str | None,
    count: int,
    newest: bool,
    whose: Mapping[str, str] | None = None,
) -> list[str]:
    """The ids after `cursor`. `whose` may hold an `order`, a `patient` or both, as they are spelt."""
    after = {"cursor": cursor or ("g" if newest else "")}  # ids are hexadecimal
    if not whose:
        return _first(db, "state", newest, list(product(versions, set(states))), after, count)
    walk = "order" if "order" in whose else "patient"
    bounds = {"patient": None, **whose, "key": search_key(whose[walk]), "states": list(states)}
    return _first(db, walk, newest, [(each, "") for each in versions], after | bounds, count)


def searched(
    db: Connection, text: str, versions: Sequence[str], states: Sequence[str], cursor: str | None, count: int
) -> list[str]:
    """Readings whose patient's id starts so, in the order of those ids; then likewise by order, and by file name."""
    start = search_key(text)
    bounds = {"start": start, "end": start + b"\xff", "states": list(states)}  # no UTF-8 has that byte
    walks, after, ids = _KEYS, {"key": start, "cursor": ""}, list[str]()
    if cursor is not None:
        if (last := db.execute(select(readings).where(readings.c.id == cursor)).first()) is None:
            raise WrongCall("The cursor's reading is gone. Search again from the start.")
        walks = _KEYS[next((n for n, key in enumerate(_KEYS) if (last._mapping[key] or b"").startswith(start)), -1) :]
        after = {"key": max(last._mapping[walks[0]], start), "cursor": cursor}
    for walk in walks:
        if len(ids) < count:
            ids += _first(db, walk, False, [(each, "") for each in versions], bounds | after, count - len(ids))
        after = {"key": start, "cursor": ""}
    return ids


def _first(
    db: Connection, walk: str, newest: bool, runs: Sequence[tuple[str, str]], bounds: Mapping[str, object], count: int
) -> list[str]:
    found: list[tuple[Any, ...]] = []
    for some in (runs[start : start + _AT_ONCE] for start in range(0, len(runs), _AT_ONCE)):
        places = {f"{name}{n}": value for n, run in enumerate(some) for name, value in zip("ms", run, strict=True)}
        found += map(tuple, db.execute(_merged(walk, newest, len(some)), {**places, **bounds, "count": count}))
    return [row[-1] for row in sorted(found, reverse=newest)[:count]]


@lru_cache
def _merged(walk: str, newest: bool, runs: int) -> CompoundSelect[*tuple[Any, ...]]:
    def first_of(query: Any) -> Any:
        columns = (each.desc() if newest else each for each in query.selected_columns)
        return query.order_by(*columns).limit(bindparam("count"))

    parts = (first_of(_run(walk, newest, n).where(readings.c.model_id == bindparam(f"m{n}"))) for n in range(runs))
    merged: CompoundSelect[*tuple[Any, ...]] = first_of(union_all(*(select(part.subquery()) for part in parts)))
    return merged


def _run(walk: str, newest: bool, number: int) -> Select[*tuple[Any, ...]]:
    """What to sort by, the id last, after the cursor. A walk is one state, patient or order, or a range of keys."""
    cursor = bindparam("cursor", type_=readings.c.id.type)
    start, end, last = (bindparam(name, type_=readings.c.patient_key.type) for name in ("start", "end", "key"))
    by_id = select(readings.c.id).where(readings.c.id < cursor if newest else readings.c.id > cursor)
    if walk == "state":
        return by_id.where(readings.c.state == bindparam(f"s{number}"))
    # As an expression or a subquery, a filter cannot tempt the planner away from the index that has the order.
    in_state = readings.c.state.concat("").in_(bindparam("states", expanding=True))
    if walk in ("patient", "order"):
        patient = cast(bindparam("patient", type_=cases.c.patient.type), cases.c.patient.type)
        as_spelt = (cases.c[walk] == bindparam(walk), patient.is_(None) | (cases.c.patient == patient))
        its_case = select(cases.c.id).where(cases.c.id == readings.c.case_id, *as_spelt).scalar_subquery()
        return by_id.where(readings.c[f"{walk}_key"] == last, its_case.is_not(None), in_state)
    key = readings.c[walk]
    rest = tuple_(key, readings.c.id) > tuple_(last, cursor)
    tried = (readings.c[name] for name in _KEYS[: _KEYS.index(walk)])
    not_found_yet = (or_(each.is_(None), each < start, each >= end) for each in tried)
    return select(key, readings.c.id).where(key >= last, key < end, rest, in_state, *not_found_yet)
