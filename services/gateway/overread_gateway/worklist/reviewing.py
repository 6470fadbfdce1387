"""A person's word on a reading. Each is kept, and the reading shows the latest."""

from sqlalchemy import Connection, delete, insert, select, update

from overread.cases import Case
from overread.errors import WrongCall
from overread.tables.names import match_names, name_key
from overread_client.schemas import Review, Reviewing
from overread_gateway.cohorts.importing import add_rows
from overread_gateway.cohorts.queries import find_cohort, members_of
from overread_runtime.record.database import AnyRow, Conflict, NotFound
from overread_runtime.record.deliveries import REVIEWED, add_deliveries
from overread_runtime.record.keys import Caller
from overread_runtime.record.schema import cases, cohorts, created, members, models, new_id, readings, reviews
from overread_runtime.record.worklist import REVIEWED_KEY


def add_review(db: Connection, reading_id: str, given: Reviewing, caller: Caller) -> None:
    its_model = select(readings, models.c.summary, cohorts.c.name.label("cohort")).join_from(readings, models)
    query = its_model.join(cohorts).where(readings.c.id == reading_id).with_for_update(of=readings)
    if (reading := db.execute(query).first()) is None:
        raise NotFound(f"There is no reading {reading_id}.")
    if given.join or (reading.review and reading.review["cohort"]):  # the case enters the cohort, or leaves it
        caller.need_cohort(reading.cohort)
    if reading.state == "waiting":
        raise Conflict("The reading is not finished yet.")
    if given.join and (given.label is None or reading.status != "done"):
        raise WrongCall("Only a case that could be read, and that has a label, can join the cohort.")
    label = given.label and _as_the_model_spells(given.label, reading.summary["classes"])
    agrees = reading.finding and not reading.finding["unknown"] and reading.finding["candidates"][0]["label"] == label
    state = "dismissed" if label is None else "confirmed" if agrees else "corrected"
    _place(db, reading, label if given.join else None)
    review_id, joined = new_id(), reading.cohort if given.join else None
    by = caller.name or "an unnamed key"
    made = Review(state=state, label=label, note=given.note, cohort=joined, by=by, created=created(review_id))
    review = made.model_dump(mode="json")
    reviewer = caller.person_id or caller.id
    db.execute(insert(reviews).values(id=review_id, reading_id=reading_id, reviewer_id=reviewer, review=review))
    db.execute(update(readings).where(readings.c.id == reading_id).values(state=state, review=review))
    add_deliveries(db, REVIEWED, [reading_id], rows=reading.summary["columns"] is not None)


def _as_the_model_spells(label: str, classes: list[str]) -> str:
    """Or `Benign` would become a class beside `benign`."""
    return label if label in classes else next((each for each in classes if name_key(each) == name_key(label)), label)


def _place(db: Connection, reading: AnyRow, label: str | None) -> None:
    """Put the case in its model's cohort under this label. With none, undo what an earlier review did."""
    cohort, key = find_cohort(db, reading.cohort, lock=True), REVIEWED_KEY + reading.case_id
    in_cohort = members.c.cohort_id == cohort.id
    if label is None:
        if reading.review and reading.review["cohort"]:
            db.execute(delete(members).where(in_cohort, members.c.key == key))
    elif reading.summary["columns"] is not None:
        add_rows(db, cohort, [(key, _as_row_of(db, cohort, reading, label))])
    elif not db.execute(
        update(members).where(in_cohort, members.c.case_id == reading.case_id).values(label=label)
    ).rowcount:
        db.execute(insert(members).values(cohort_id=cohort.id, case_id=reading.case_id, label=label, key=key))


def _as_row_of(db: Connection, cohort: AnyRow, reading: AnyRow, label: str) -> Case:
    """With only the cohort's columns. A row that was read may have others, even one that holds its label."""
    case = db.execute(select(cases).where(cases.c.id == reading.case_id)).one()
    example = db.execute(members_of(cohort.id).limit(1)).first()
    names = list(dict.fromkeys([*(example.measurements if example else ()), *reading.summary["columns"]]))
    found = match_names(names, list(case.measurements))
    values = {name: case.measurements[its] if its else None for name, its in zip(names, found, strict=True)}
    return Case(case.source, measurements=values, label=label, patient=case.patient, attributes=case.attributes)
