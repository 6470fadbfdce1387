"""One patient's resources, out of a bundle that may hold others' too."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from overread_client.health_record import FHIR_ID
from overread_gateway.fhir import resources as r
from overread_gateway.fhir.resources import Entry, Json, parsed

_LITERAL = re.compile(rf"(.*/)?Patient/({FHIR_ID})(/_history/[^/]+)?")


@dataclass
class Chart:
    patient: r.Patient
    url: str | None
    by_type: dict[str, list[Entry]]

    def is_about(self, subject: r.Reference) -> bool:
        if not subject.reference:
            return bool(
                subject.identifier and subject.identifier.value and subject.identifier in self.patient.identifier
            )
        if not (literal := _LITERAL.fullmatch(subject.reference)):
            return subject.reference in (self.url, f"urn:uuid:{self.patient.id}")
        own = _LITERAL.fullmatch(self.url or "")
        return literal[2] == self.patient.id and not (own and own[1] and literal[1] and own[1] != literal[1])

    @cached_property
    def _by_code(self) -> dict[str, list[tuple[Json, Json]]]:
        index = defaultdict(list)
        for resource, _ in self.by_type["Observation"]:
            for part in (resource, *r.objects(resource.get("component"))):
                for code in r.codes_of(part):
                    index[code].append((resource, part))
        return index

    def results(self, codes: Iterable[str]) -> Iterator[tuple[r.Observation, r.Result, str]]:
        """Each of the patient's observations or components with one of the codes, and the first that it has."""
        seen = set()
        for code in codes:
            for resource, part in self._by_code.get(code, ()):
                if id(part) not in seen and self.is_about(parsed(r.Subjected, resource, resource).subject):
                    seen.add(id(part))
                    yield parsed(r.Observation, resource, resource), parsed(r.Result, part, resource), code

    def conditions(self) -> list[tuple[r.Concept, Json]]:
        """Each with its code, since only those that are of interest need be valid."""
        every = ((parsed(r.Subjected, resource, resource), resource) for resource, _ in self.by_type["Condition"])
        return [(its.code, resource) for its, resource in every if self.is_about(its.subject)]


def chart_of(resources: Iterable[Json], wanted: str | None) -> Chart:
    """`wanted` is a Patient's id, or one of its identifiers. It may be left out if there is only one patient."""
    by_type = defaultdict(list)
    for entry in r.entries(resources):
        by_type[str(entry.resource.get("resourceType"))].append(entry)
    known = [(parsed(r.Patient, each, each), url) for each, url in by_type["Patient"]] or list(_subjects(by_type))
    chosen: dict[object, tuple[r.Patient, str | None]] = {}
    for place, (patient, url) in enumerate(known):
        patient.id = patient.id or (literal[2] if (literal := _LITERAL.fullmatch(url or "")) else None)
        if wanted is None or wanted in _names(patient):
            chosen.setdefault(patient.id or url or place, (patient, url))
    if len(chosen) > 1:
        raise r.WrongBundle(f"The bundle has {len(chosen)} patients. Give the id of one as `patient`.")
    if not chosen:
        raise r.WrongBundle("The bundle has no Patient" + (" with that id or identifier." if wanted else "."))
    [(patient, url)] = chosen.values()
    return Chart(patient, url, by_type)


def _names(patient: r.Patient) -> Iterator[str | None]:
    yield from (patient.id, f"Patient/{patient.id}")
    for each in patient.identifier:
        yield from (each.value, f"{each.system}|{each.value}")


def _subjects(by_type: dict[str, list[Entry]]) -> Iterator[tuple[r.Patient, None]]:
    """Whom the observations are about, for a search's result that lacks the Patient."""
    for resource, _ in by_type["Observation"]:
        subject = resource.get("subject")
        if isinstance(subject, dict) and (literal := _LITERAL.fullmatch(str(subject.get("reference")))):
            yield r.Patient(id=literal[2]), None
