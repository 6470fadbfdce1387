"""All that a reading's DICOM objects are made from, and the words that they share."""

import io
import uuid
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pydicom import Dataset
from sqlalchemy import select

from overread.measuring import named_scalars
from overread.modality import Modality, find_modality
from overread_client.schemas import Reading
from overread_gateway.context import Context
from overread_gateway.dicom.headers import header_of
from overread_gateway.dicom.queries import origin_of, readings_of
from overread_gateway.readings.queries import find_reading
from overread_runtime import artifacts, blocks
from overread_runtime.record.database import AnyRow, Conflict
from overread_runtime.record.jobs import ACTIVE
from overread_runtime.record.schema import models, readings
from overread_runtime.stores import Store

# By a scalar's ending: its unit in UCUM, and in words.
_UNITS = {
    "_ml": ("mL", "ml"),
    "_um": ("um", "µm"),
    "_px": ("{pixels}", "px"),
    "_deg": ("deg", "degrees"),
    "_dd": ("{disc_diameters}", "disc diameters"),
}
_CANDIDATES_SHOWN = 5


def uid_of(*parts: str) -> str:
    """The same whenever it is made, so that a PACS files a repeat over the first."""
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_URL, ':'.join(['urn:overread', *parts])).int}"


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    value: float
    ucum: str
    unit: str


@dataclass(frozen=True)
class Result:
    reading: Reading
    modality: Modality
    images: Sequence[Dataset]  # the headers of what was read
    scalars: Mapping[str, float | None]
    pictures: Mapping[str, AnyRow]
    store: Store
    replaces: Sequence[AnyRow]  # readings of the volume before more of it came

    def uid(self, *parts: str) -> str:
        """A failed reading may be retried, and then says something else."""
        return uid_of(self.reading.id, self.reading.status, *parts)

    def picture(self, name: str) -> bytes:
        return artifacts.fetch(self.store, self.pictures[name])

    @property
    def outcome(self) -> str:
        """answered, unknown, rejected or failed."""
        return (
            "unknown" if self.reading.unknown else "answered" if self.reading.status == "done" else self.reading.status
        )

    @property
    def headline(self) -> str:
        return {
            "answered": "Candidates, likeliest first. They are not diagnoses, and no person has confirmed them.",
            "unknown": "UNKNOWN. No candidate is given.",
            "rejected": "NOT READ. The images were rejected.",
            "failed": "NOT READ. Overread failed.",
        }[self.outcome]

    @property
    def reason(self) -> str | None:
        return self.reading.problem.detail if self.reading.problem else self.reading.reason

    @cached_property
    def candidates(self) -> list[tuple[str, float, bool]]:
        """The first few and all plausible ones: label, percent, and whether it is plausible. None unless answered."""
        found = self.reading.candidates if self.outcome == "answered" else []
        marked = [(each.label, 100 * each.probability, each.label in self.reading.plausible) for each in found]
        return [each for place, each in enumerate(marked) if place < _CANDIDATES_SHOWN or each[2]]

    def figure(self, name: str | None) -> Figure | None:
        if name is None or (number := self.scalars.get(name)) is None:
            return None
        ending = next((each for each in _UNITS if name.endswith(each)), "")
        title = dict(self.modality.key_scalars).get(name, name)
        return Figure(name, title, float(f"{number:.5g}"), *_UNITS.get(ending, ("1", "")))

    @property
    def figures(self) -> list[Figure]:
        return [found for name, _ in self.modality.key_scalars if (found := self.figure(name))]


def find_result(gateway: Context, reading_id: str) -> Result:
    reading = Reading.model_validate(find_reading(gateway.record, reading_id))
    with gateway.record.read() as db:
        if (origin := origin_of(db, reading_id)) is None:
            raise Conflict("The reading's images did not come by C-STORE or STOW-RS, so it has no DICOM results.")
        summary = db.execute(select(models.c.summary).join(readings).where(readings.c.id == reading_id)).scalar_one()
        owned, siblings = artifacts.of_case(db, reading.case, reading.revision), readings_of(db, [origin.id])
    if reading.status in ACTIVE:
        raise Conflict("The reading is not finished yet.")
    if (reading.status, reading.state) == ("done", "dismissed"):  # its objects would show it as an answer
        raise Conflict("The reading has been dismissed, so it has no DICOM results.")
    modality, is_done = find_modality(summary["modality"]), reading.status == "done"  # the model may be withdrawn
    options = modality.parse_options(summary["options"])
    keys = replace(modality, blocks=tuple(block for block in modality.blocks if block.scalars)).block_keys(options)
    measured = blocks.cached_blocks(gateway.store, owned, keys)
    scalars = named_scalars(modality, measured) if is_done and len(measured) == len(keys) else {}
    signature = blocks.signature(modality, options)
    pictures = {each.name: each for each in owned if is_done and each.kind == "picture" and each.cache_key == signature}
    upload = artifacts.fetch(gateway.store, next(each for each in owned if each.kind == "upload"))
    if not modality.series:
        return Result(reading, modality, [header_of(upload)], scalars, pictures, gateway.store, [])
    with zipfile.ZipFile(io.BytesIO(upload)) as archive:
        images = [header_of(archive.read(entry)) for entry in archive.infolist()]
    earlier = [each for each in siblings if each.id < reading_id and each.name == reading.model.rpartition("@")[0]]
    return Result(reading, modality, images, scalars, pictures, gateway.store, earlier)
