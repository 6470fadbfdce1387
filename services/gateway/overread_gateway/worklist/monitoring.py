"""How a version has done since it was validated: its accuracy on reviewed readings, and whether its inputs drift."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from sqlalchemy import Connection, select

from overread.cases import Case
from overread.errors import CannotTrain
from overread.model import Model
from overread.tables.columns import Columns, learn_columns
from overread.tables.shifts import find_shifts
from overread.validation.intervals import proportion, wilson
from overread_client.schemas import Monitoring
from overread_gateway.worklist.finding import STATES, listed
from overread_runtime.record.database import AnyRow
from overread_runtime.record.schema import artifacts, cases, readings, snapshots

_REVIEWED, _RECENT, _COHORT_SAMPLE = 1000, 200, 500
_LEAST = 10  # readings, for any alarm
# Shares that must be exceeded beyond chance. A model is set to call about one case in a hundred unknown.
_MANY_UNKNOWN, _MANY_REJECTED, _MANY_GAPS = 0.1, 0.2, 0.5
_SAME = 1 - 1e-6


def monitor(db: Connection, model_id: str, model: Model) -> Monitoring:
    reviewed = _latest(db, model_id, ("confirmed", "corrected"), _REVIEWED)
    fair = [row for row in reviewed if row.finding and not _was_trained_on(db, row)]
    answered = [row for row in fair if not row.finding["unknown"]]
    patients = np.unique([row.patient or row.case_id for row in answered], return_inverse=True)[1]
    accuracy = proportion(np.array([row.state == "confirmed" for row in answered], float), patients)
    validated = model.summary.validation.accuracy
    recent = [row for row in _latest(db, model_id, STATES, _RECENT) if row.status in ("done", "rejected")]
    return Monitoring(
        reviewed=len(answered),
        accuracy=accuracy,
        validated=validated,
        worse=len(answered) >= _LEAST and (accuracy.high or 1) < (validated.low or 0),
        unknown=len(fair) - len(answered),
        recent=len(recent),
        drift=list(_drift(db, model_id, model, recent)) if len(recent) >= _LEAST else None,
    )


def _latest(db: Connection, model_id: str, states: Sequence[str], count: int) -> list[AnyRow]:
    """Of a case that was read again, only the last reading."""
    trained = select(snapshots).where(snapshots.c.snapshot_id == model_id, snapshots.c.case_id == readings.c.case_id)
    query = select(readings, cases.c.source, cases.c.patient, cases.c.measurements, trained.exists().label("trained"))
    ids = listed(db, [model_id], states, None, count, newest=True)
    rows = db.execute(query.join_from(readings, cases).where(readings.c.id.in_(ids)).order_by(readings.c.id))
    return list({row.case_id: row for row in rows}.values())


def _was_trained_on(db: Connection, row: AnyRow) -> bool:
    """An archived row, or a file that is sent again, is read as a new case, and is then its own nearest neighbour."""
    twins = [each for each in row.finding["neighbours"] if each["similarity"] >= _SAME]
    if row.trained or not twins:
        return bool(row.trained)
    uploads = select(artifacts.c.sha256).where(artifacts.c.kind == "upload")
    if own := set(db.scalars(uploads.where(artifacts.c.case_id == row.case_id))):
        return own <= set(db.scalars(uploads.where(artifacts.c.case_id.in_([twin["case"] for twin in twins]))))
    return any(twin["source"] == row.source for twin in twins)


def _drift(db: Connection, model_id: str, model: Model, recent: Sequence[AnyRow]) -> Iterator[str]:
    read = [row for row in recent if row.status == "done"]
    if _is_above(rejected := len(recent) - len(read), len(recent), _MANY_REJECTED):
        yield f"{rejected} of the last {len(recent)} cases were rejected."
    if _is_above(unknown := sum(row.finding["unknown"] for row in read), len(read), _MANY_UNKNOWN):
        yield f"{unknown} of the last {len(read)} cases were unlike everything that the model has seen."
    for name in model.columns.names if model.columns else ():
        if _is_above(gaps := sum(name in row.finding["imputed"] for row in read), len(read), _MANY_GAPS):
            yield f"{name} was missing in {gaps} of the last {len(read)} cases."
    if columns := model.columns or _scalars_of_cohort(db, model_id):
        new = [Case(row.source, measurements=row.measurements) for row in read]
        for shift in find_shifts(columns, new):
            now, before = np.nanmedian(columns.encode(new)[0][:, shift.column]), columns.quantiles[50, shift.column]
            yield f"{columns.names[shift.column]} has shifted: its median is {now:.4g}, and the cohort's {before:.4g}."


def _is_above(count: int, total: int, share: float) -> bool:
    return total > 0 and (wilson(count / total, total).low or 0) > share


def _scalars_of_cohort(db: Connection, model_id: str) -> Columns | None:
    """All that was measured in its pictures, their quality and scale too, whichever view the model reads."""
    query = select(cases.c.measurements).join(snapshots).where(snapshots.c.snapshot_id == model_id)
    count = db.scalar(query.with_only_columns(snapshots.c.position).order_by(snapshots.c.position.desc()).limit(1))
    spread = query.where(snapshots.c.position % (1 + (count or 0) // _COHORT_SAMPLE) == 0)
    sample = [Case("", measurements=each) for each in db.scalars(spread) if each]
    with suppress(CannotTrain):  # no scalar varies
        return learn_columns(sample, list(sample[0].measurements) if sample else [])[0]
    return None
