"""Model versions, from the record to the API's objects."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, and_, bindparam, func, select

from overread_client.schemas import Model
from overread_runtime.record.database import AnyRow, NotFound
from overread_runtime.record.schema import artifacts, cohorts, created, model_names, models
from overread_runtime.record.statements import Statement

LIVE = models.c.version == model_names.c.live_version
VERSIONS = (
    select(
        models.c.id, models.c.name, models.c.version, models.c.summary, models.c.withdrawn, models.c.imported,
        LIVE.label("live"), cohorts.c.name.label("cohort"), artifacts.c.id.label("weights"),
    )
    .join_from(models, model_names)
    .join(cohorts, cohorts.c.id == models.c.cohort_id)
    .outerjoin(artifacts, and_(artifacts.c.model_id == models.c.id, artifacts.c.kind == "weights"))
    .where(models.c.version > 0)
)  # fmt: skip
_NAMED = Statement(
    select(models.c.id, models.c.version, model_names.c.id.label("name_id"))
    .join(model_names)
    .where(
        models.c.name == bindparam("name"),
        models.c.version
        == func.coalesce(bindparam("version", type_=models.c.version.type), model_names.c.live_version),
    )
)


class Version(NamedTuple):
    id: str
    label: str  # breast@2
    name_id: str


def find_version(db: Connection, wanted: str) -> Version:
    """The live version of `name`, or the one that `name@2` names."""
    numbered = re.fullmatch(r"(.*)@([0-9]{1,9})", wanted)
    name, number = (numbered[1], int(numbered[2])) if numbered else (wanted, None)
    for its_id, version, name_id in _NAMED.run(db, [{"name": name, "version": number}]):
        return Version(its_id, f"{name}@{version}", name_id)
    raise NotFound(f"There is no model {wanted!r}. `overread models` lists them.")


def present_models(rows: Sequence[AnyRow]) -> list[Model]:
    return [Model(**row.summary, **row._asdict(), created=created(row.id)) for row in rows]
