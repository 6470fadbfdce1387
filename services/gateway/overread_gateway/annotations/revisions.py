"""A revision is a whole set of companion files, which stands in for the set before it."""

from collections.abc import Sequence

from sqlalchemy import Connection, insert, select, update

from overread.abilities import Settling
from overread.annotations import with_their_companions
from overread.cases import Case, File
from overread.errors import WrongCall
from overread.modality import Modality, Options, find_modality
from overread.results import Settled
from overread_client.schemas import Artifact, Revision
from overread_gateway import intake
from overread_gateway.cohorts.queries import find_case
from overread_gateway.context import Context
from overread_runtime import artifacts
from overread_runtime.record import schema
from overread_runtime.record.database import AnyRow, Conflict
from overread_runtime.record.schema import cases, created, jobs, new_id, revisions


def of_case(db: Connection, case_id: str) -> list[Revision]:
    endings = find_modality(find_case(db, case_id).modality).companions
    its_own = (schema.artifacts.c.case_id == case_id, schema.artifacts.c.kind.in_(["upload", "annotation"]))
    files = db.execute(select(schema.artifacts).where(*its_own).order_by(schema.artifacts.c.id)).all()
    later = db.execute(select(revisions.c.number, revisions.c.id).where(revisions.c.case_id == case_id)).all()
    return [
        Revision(
            case=case_id,
            number=number,
            files=[Artifact(**f._asdict()) for f in files if f.revision == number and f.name.endswith(endings)],
            created=created(made),
        )
        for number, made in sorted([(0, case_id), *map(tuple, later)])
    ]


def add(gateway: Context, case_id: str, files: Sequence[File], base: int | None) -> Revision:
    with gateway.record.read() as db:
        _checked(db, case := find_case(db, case_id), files)
    modality = find_modality(case.modality)
    gateway.backlog.admit(lane := "quick" if modality.quick else "slow", readings=False)
    contents = [(file.name, file.read()) for file in files]
    with intake.stored(gateway.store, "annotation", contents) as stored, gateway.record.write() as db:
        case = find_case(db, case_id, lock=True)
        if base not in (None, case.revision):
            raise Conflict(f"The annotations are at revision {case.revision}, not {base}. Load them and edit again.")
        number = case.revision + 1
        db.execute(insert(revisions).values(id=new_id(), case_id=case_id, number=number))
        artifacts.attach(db, stored, case_id=case_id, revision=number)
        db.execute(update(cases).where(cases.c.id == case_id).values(revision=number, measurements={}, missing={}))
        ticket = intake.ask_again(db, case_id, modality, _last_options(db, case_id, modality), lane, number)
        added = of_case(db, case_id)[-1]
    gateway.queues.send([ticket])
    return added


def preview(gateway: Context, case_id: str, files: Sequence[File]) -> list[Settled]:
    with gateway.record.read() as db:
        case = find_case(db, case_id)
        modality = find_modality(case.modality)
        pictures, options = _checked(db, case, files), _last_options(db, case_id, modality)
    if not isinstance(measurer := modality.measurer, Settling):
        raise WrongCall(f"The modality {modality.name} takes its annotations as they are, so there is no preview.")
    uploads = [File(picture.name, artifacts.fetch(gateway.store, picture)) for picture in pictures]
    return measurer.settle(Case(case.source, [*uploads, *files], attributes=case.attributes), options)


def _checked(db: Connection, case: AnyRow, files: Sequence[File]) -> list[AnyRow]:
    """The case's pictures, if the files can annotate them."""
    if not (endings := find_modality(case.modality).companions):
        raise WrongCall(f"A {case.modality} case takes no annotations.")
    if stray := next((file.name for file in files if not file.name.endswith(endings)), None):
        raise WrongCall(f"{stray} is no annotation. Its name must end in {' or '.join(endings)}.")
    pictures = [a for a in artifacts.of_case(db, case.id) if a.kind == "upload" and not a.name.endswith(endings)]
    if not pictures:
        raise Conflict("The case has no picture here. If it was measured at its own site, annotate and read it there.")
    with_their_companions([*(File(picture.name, b"") for picture in pictures), *files], endings)
    return pictures


def _last_options(db: Connection, case_id: str, modality: Modality) -> Options:
    last = select(jobs.c.options).where(jobs.c.case_id == case_id).order_by(jobs.c.id.desc()).limit(1)
    return modality.parse_options(db.scalar(last) or {})
