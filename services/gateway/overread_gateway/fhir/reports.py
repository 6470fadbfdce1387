"""A reading in the words that a health record shows, in a bundle or on a card."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from overread.tables.cells import category
from overread_client.health_record import Mapping, Outcome
from overread_client.schemas import Reading
from overread_gateway.fhir.mappings import mapping_of
from overread_gateway.fhir.resources import Json
from overread_runtime.record.schema import models, readings, reviews

_STATUS = {
    "waiting": "registered", "answered": "preliminary", "unknown": "preliminary", "confirmed": "final",
    "corrected": "amended", "rejected": "cancelled", "failed": "cancelled", "dismissed": "cancelled",
}  # fmt: skip


@dataclass(frozen=True)
class Report:
    """A reading with what is needed to put it into words."""

    reading: Reading
    model_id: str
    summary: Json
    mapping: Mapping
    status: str

    @classmethod
    def of(cls, db: Connection, shown: Json) -> "Report":
        reading = Reading.model_validate(shown)
        model = db.execute(
            select(models.c.id, models.c.summary).join(readings).where(readings.c.id == reading.id)
        ).one()
        said = {
            each["label"] for each in db.scalars(select(reviews.c.review).where(reviews.c.reading_id == reading.id))
        }
        status = "amended" if reading.state == "confirmed" and len(said) > 1 else _STATUS[reading.state or "waiting"]
        return cls(reading, model.id, model.summary, mapping_of(db, reading.model) or Mapping(), status)

    @property
    def title(self) -> str:
        return self.mapping.title or self.reading.model.partition("@")[0]

    @property
    def is_answered(self) -> bool:
        """Otherwise its probabilities are left out, since a health record would show them as a result."""
        return self.reading.status == "done" and not self.reading.unknown and self.reading.state != "dismissed"

    def outcome(self, label: str) -> Outcome:
        """A class such as `1` or `no` says nothing without the name of its column."""
        column = self.summary.get("label_column") or "label"
        what = self.reading.model.partition("@")[0] if column.casefold() in ("label", "class", "target") else column
        named = (
            {"1": what, "yes": what, "0": f"no {what}", "no": f"no {what}"} if len(self.summary["classes"]) == 2 else {}
        )
        return self.mapping.outcomes.get(label) or Outcome.model_construct(display=named.get(category(label), label))

    @property
    def conclusion(self) -> str:
        reading, review = self.reading, self.reading.review
        if self.is_answered:
            ranked = (
                f"{self.outcome(each.label).display} {percent(each.probability)}" for each in reading.candidates[:5]
            )
            found = f"Candidates: {', '.join(ranked)}."
        elif reading.problem:
            found = f"The case could not be read. {reading.problem.detail}"
        elif reading.unknown:
            found = f"No candidate is given. {reading.reason}"
        else:
            found = "" if review else "The reading is not finished yet."
        if review is None:
            return found
        by_a_person = f"{review.state.capitalize()} by {review.by}"
        return f"{by_a_person}{f': {self.outcome(review.label).display}' if review.label else ''}. {found}".strip()


def percent(probability: float) -> str:
    return "<0.1%" if probability < 0.001 else ">99.9%" if probability > 0.999 else f"{probability:.1%}"
