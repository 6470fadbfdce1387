"""Export a version as one file, and import another site's."""

from dataclasses import replace

from sqlalchemy import insert, select

from overread.frozen.storage import load_part
from overread.learned.weights import pinned
from overread.model import load
from overread_client.schemas import NewCohort, Training
from overread_gateway import intake
from overread_gateway.cohorts.importing import create_cohort
from overread_gateway.cohorts.queries import find_cohort
from overread_gateway.context import Context
from overread_gateway.models.queries import find_version
from overread_runtime import artifacts
from overread_runtime.record import schema
from overread_runtime.record.database import Conflict
from overread_runtime.record.schema import cohorts, models, new_id
from overread_runtime.record.versions import add_name, publish, set_live


def export_model(gateway: Context, name: str, with_cases: bool) -> tuple[str, bytes]:
    """The version's label, and the file."""
    from overread.sharing.leaving import share

    with gateway.record.read() as db:
        version = find_version(db, name)
        imported = db.scalar(select(models.c.imported).where(models.c.id == version.id))
    model = load(gateway.shelf.content(version.id, "weights"))  # not the shelf's, which may be withdrawn by now
    study = None if imported else load_part(gateway.shelf.content(version.id, "study"))
    return version.label, share(replace(model, study=study), with_cases)


def import_model(gateway: Context, name: str, content: bytes, live: bool) -> str:
    """The label of the new version, or of the name's latest if that is this file already.

    Its cohort is that of the same name, so that reviewed cases can gather there for a model of this site's own.
    """
    from overread.sharing.arriving import vetted

    summary = (model := load(weights := vetted(content))).summary
    pinned(model.modality, summary.options)  # refuses one whose vision model is not here
    with gateway.record.read() as db:
        kinds = select(cohorts.c.modality).where(cohorts.c.name == name)
        its_kinds = set(db.scalars(kinds.union(select(cohorts.c.modality).join(models).where(models.c.name == name))))
        is_new = not db.scalar(kinds)
    if other := its_kinds - {summary.modality}:
        raise Conflict(
            f"{name!r} is for {other.pop()} cases, and the file for {summary.modality}. Choose another name."
        )
    if is_new:
        options = model.modality.measuring_options(summary.options)
        create_cohort(gateway.record, NewCohort(name=name, modality=summary.modality, options=options))
    request = Training(
        name=name, options=summary.options, positive=summary.positive, label_column=summary.label_column,
        id_column=summary.id_column, ordered=summary.classes if summary.validation.or_worse else None,
    ).model_dump(mode="json", exclude={"cases"})  # fmt: skip
    with (
        intake.stored(gateway.store, "weights", [("weights.safetensors", weights)]) as stored,
        gateway.record.write() as db,
    ):
        cohort, model_id = find_cohort(db, name, lock=True), new_id()
        latest = db.execute(
            select(models.c.id, models.c.version, schema.artifacts.c.sha256)
            .outerjoin(
                schema.artifacts, (schema.artifacts.c.model_id == models.c.id) & (schema.artifacts.c.kind == "weights")
            )
            .where(models.c.name == name, models.c.version > 0)
            .order_by(models.c.version.desc())
        ).first()
        if latest and latest.sha256 == stored[0].sha256:
            number, unwanted = latest.version, stored
            if live:
                set_live(db, name, number)
        else:
            add_name(db, name)
            db.execute(
                insert(models).values(id=model_id, name=name, cohort_id=cohort.id, request=request, imported=True)
            )
            artifacts.attach(db, stored, model_id=model_id)
            number, unwanted = publish(db, model_id, name, model.description, live), []
    artifacts.discard(gateway.store, unwanted)
    return f"{name}@{number}"
