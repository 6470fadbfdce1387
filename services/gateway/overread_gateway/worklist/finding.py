"""Find a page of readings in a time that does not grow with the record. Each query walks one index in its order."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import Any, get_args

from sqlalchemy import ColumnElement, CompoundSelect, Connection, bindparam, or_, select, tuple_, union_all

from overread.errors import WrongCall
from overread_client.schemas import State
from overread_gateway.models.queries import find_version
from overread_runtime.record.schema import models, readings
from overread_runtime.record.worklist import search_key

STATES: tuple[str, ...] = get_args(State)

_AT_ONCE = 100  # SQLite joins up to 500 queries into one


def versions_of(db: Connection, model: str | None) -> Sequence[str]:
    """The ids of `name@2`, of all versions of `name`, or of all models."""
    query = select(models.c.id).where(models.c.version.is_not(None))
    if model is None:
        return db.scalars(query).all()
    version = find_version(db, model)
    return [version.id] if "@" in model else db.scalars(query.where(models.c.name == model)).all()


def listed(
    db: Connection, versions: Sequence[str], states: Sequence[str], cursor: str | None, count: int, newest: bool
) -> list[str]:
    """The ids after `cursor`: the first of each version and state, merged."""
    pairs = list(product(versions, set(states)))
    ids: list[str] = []
    for some in (pairs[start : start + _AT_ONCE] for start in range(0, len(pairs), _AT_ONCE)):
        places = {f"{name}{n}": value for n, pair in enumerate(some) for name, value in zip("ms", pair, strict=True)}
        bounds = {"count": count, "cursor": cursor or ("g" if newest else "")}  # ids are hexadecimal
        ids += db.scalars(_merged(len(some), newest), places | bounds).all()
    return sorted(ids, reverse=newest)[:count]


@lru_cache
def _merged(pairs: int, newest: bool) -> CompoundSelect[Any]:
    rest = readings.c.id < bindparam("cursor") if newest else readings.c.id > bindparam("cursor")
    runs = (
        select(readings.c.id)
        .where(readings.c.model_id == bindparam(f"m{n}"), readings.c.state == bindparam(f"s{n}"), rest)
        .order_by(readings.c.id.desc() if newest else readings.c.id)
        .limit(bindparam("count"))
        for n in range(pairs)
    )
    merged = union_all(*(select(run.subquery()) for run in runs))
    return merged.order_by(merged.selected_columns.id.desc() if newest else "id").limit(bindparam("count"))


def searched(
    db: Connection, text: str, versions: Sequence[str] | None, states: Sequence[str], cursor: str | None, count: int
) -> list[str]:
    """Readings whose patient's id starts so, in the order of those ids; then those whose file's name does."""
    start, (patient, source) = search_key(text), (readings.c.patient_key, readings.c.source_key)
    end = start + b"\xff"  # no UTF-8 has this byte
    # As expressions, these cannot tempt the planner away from the index that has the order.
    filters: list[ColumnElement[bool]] = [readings.c.state.concat("").in_(states)] if states else []
    filters += [] if versions is None else [readings.c.model_id.concat("").in_(versions)]

    def run(key: ColumnElement[bytes], after: tuple[bytes, str], most: int, *more: ColumnElement[bool]) -> list[str]:
        rest = (key >= after[0], key < end, tuple_(key, readings.c.id) > after)
        query = select(readings.c.id).where(*rest, *filters, *more).order_by(key, readings.c.id)
        return list(db.scalars(query.limit(most)))

    last = db.execute(select(patient, source).where(readings.c.id == cursor)).first() if cursor else None
    if cursor and last is None:
        raise WrongCall("The cursor's reading is gone. Search again from the start.")
    not_by_patient = or_(patient.is_(None), patient < start, patient >= end)
    if last and cursor and not (last.patient_key or b"").startswith(start):
        return run(source, (max(last.source_key, start), cursor), count, not_by_patient)
    ids = run(patient, (last.patient_key, cursor) if last and cursor else (start, ""), count)
    return ids + run(source, (start, ""), count - len(ids), not_by_patient) if len(ids) < count else ids
