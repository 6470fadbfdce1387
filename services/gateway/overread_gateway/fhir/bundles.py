"""A reading as a FHIR R4 bundle: a DiagnosticReport, its Observation, a RiskAssessment and the Device."""

import html
import re
import uuid
from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal
from urllib.parse import quote

from overread.results import NOTICE, Candidate
from overread_client.health_record import FHIR_ID, Naming
from overread_client.schemas import Reading
from overread_gateway.fhir.choosing import PATIENT
from overread_gateway.fhir.reports import Report
from overread_gateway.fhir.resources import UCUM, Json

BundleType = Literal["collection", "transaction"]
LookUp = Callable[[str, str, str], str | None]  # takes a type of resource, and an identifier's system and value

_READING, _MODEL, _CODES = "urn:overread:reading", "urn:overread:model", "urn:overread:code"
_ABSENT = "http://terminology.hl7.org/CodeSystem/data-absent-reason"
_RISK = "http://hl7.org/fhir/StructureDefinition/diagnosticReport-risk"
_PERCENT = {"unit": "%", "system": UCUM, "code": "%"}
_WHY_ABSENT = {"waiting": "temp-unknown", "unknown": "unknown", "dismissed": "not-applicable"}
_NOT_IN_STRINGS = re.compile(r"[\s\x00-\x1f\ud800-\udfff\ufeff\ufffe\uffff]+")


def search_for(kind: str, system: str, value: str) -> str:
    escaped = (quote(re.sub(r"([\\,|$])", r"\\\1", part), safe=":/", errors="replace") for part in (system, value))
    return f"{kind}?identifier={'%7C'.join(escaped)}"


def bundle_of(report: Report, naming: Naming, kind: BundleType, look_up: LookUp = search_for) -> Json:
    """A transaction updates each resource by its identifier, so that sending it again adds nothing.

    In one, `look_up` gives the reference for an identifier. By default that is a search, for the server to resolve.
    """
    reading, to_send = report.reading, kind == "transaction"
    patient, finder = str(reading.attributes.get(PATIENT) or reading.patient or ""), look_up if to_send else None
    subject = _reference("Patient", patient, naming.patient_system, naming.resource_ids, finder)
    order = _reference("ServiceRequest", reading.order, naming.order_system, naming.resource_ids, finder)
    entries = []
    for name, body in _resources(report, subject, order).items():
        system, value = _identifier(report, name)
        told = f"The model {reading.model} of Overread." if name == "Device" else report.conclusion
        narrative = f'<div xmlns="http://www.w3.org/1999/xhtml"><p>{html.escape(told)}</p><p>{NOTICE}</p></div>'
        resource = {
            "resourceType": name,
            "id": None if to_send else _uuid(report, name),
            "text": {"status": "generated", "div": narrative},
            "identifier": [{"system": system, "value": value}],
        }
        request = {"method": "PUT", "url": search_for(name, system, value)} if to_send else None
        entries.append({"fullUrl": _link(report, name)["reference"], "resource": resource | body, "request": request})
    bundle: Json = _tidied({"resourceType": "Bundle", "type": kind, "timestamp": _issued(reading), "entry": entries})
    return bundle


def _resources(report: Report, subject: Json | None, order: Json | None) -> dict[str, Json]:
    reading, review = report.reading, report.reading.review
    candidates = reading.candidates if report.is_answered else []
    answer = review.label if review else candidates[0].label if candidates else None
    reviewer = review and [{"display": review.by}]
    name, _, version = reading.model.partition("@")
    gaps = [f"Missing, and filled in: {', '.join(reading.imputed)}."] if reading.imputed else []
    notes = [{"text": text} for text in (NOTICE, *gaps, *reading.warnings)]
    shared = {"status": report.status, "subject": subject}
    timed = {"basedOn": [order], "effectiveDateTime": reading.created, "issued": _issued(reading)}
    return {
        "DiagnosticReport": {
            "extension": [{"url": _RISK, "valueReference": _link(report, "RiskAssessment")}],
            **shared, **timed,
            "code": _concept(_CODES, "overread", f"{report.title}: second reading, for research use only"),
            "resultsInterpreter": reviewer,
            "result": [_link(report, "Observation")],
            "conclusion": f"{report.conclusion} {NOTICE}",
        },
        "Observation": {
            **shared, **timed,
            "code": _concept(_CODES, "candidate", f"{report.title}: {'as reviewed' if review else 'first candidate'}"),
            "performer": reviewer,
            "valueCodeableConcept": answer and _class(report, answer),
            "dataAbsentReason": None if answer else _concept(_ABSENT, _WHY_ABSENT.get(reading.state or "", "error")),
            "note": [*notes, review and review.note and {"authorString": review.by, "text": review.note}],
            "device": _link(report, "Device"),
            "component": [
                {"code": _class(report, each.label), "valueQuantity": {"value": _in_percent(each), **_PERCENT}}
                for each in candidates
            ],
        },
        "RiskAssessment": {
            **shared,
            "subject": subject or {"type": "Patient", "display": "Not named"},  # it must have one
            "basedOn": order,
            "method": {"text": f"{reading.model} ({report.summary['classifier']}), with probabilities in percent"},
            "occurrenceDateTime": reading.created,
            "performer": _link(report, "Device"),
            "basis": [_link(report, "Observation")],
            "prediction": [
                {
                    "outcome": _class(report, each.label),
                    "probabilityDecimal": _in_percent(each),
                    "rationale": "This candidate cannot be ruled out." if each.label in reading.plausible else None,
                }
                for each in candidates
            ],
            "note": [{"text": report.conclusion}, *notes],
        },
        "Device": {
            "deviceName": [{"name": f"Overread {reading.model}", "type": "user-friendly-name"}],
            "modelNumber": name,
            "type": {"text": f"Software that reads cases of the modality {report.summary['modality']}"},
            "version": [{"value": version}],
            "note": [{"text": NOTICE}],
        },
    }  # fmt: skip


def _in_percent(candidate: Candidate) -> float:
    return round(100 * candidate.probability, 4)


def _issued(reading: Reading) -> datetime:
    return reading.review.created if reading.review else reading.created


def _concept(system: str, code: str, text: str | None = None) -> Json:
    return {"coding": [{"system": system, "code": code}], "text": text}


def _class(report: Report, label: str) -> Json:
    outcome, own_system = report.outcome(label), f"urn:overread:class:{quote(report.reading.model.partition('@')[0])}"
    standard = {"system": outcome.system, "code": outcome.code} if outcome.code else None
    return {"coding": [standard, {"system": own_system, "code": label}], "text": outcome.display}


def _identifier(report: Report, name: str) -> tuple[str, str]:
    return (_MODEL, report.model_id) if name == "Device" else (_READING, report.reading.id)


def _uuid(report: Report, name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, ":".join((*_identifier(report, name), name))))


def _link(report: Report, name: str) -> Json:
    return {"reference": f"urn:uuid:{_uuid(report, name)}"}


def _reference(kind: str, given: str | None, system: str | None, are_ids: bool, look_up: LookUp | None) -> Json | None:
    """A plain id is not taken for a resource's unless an admin says so: row 7 of a table is not Patient/7."""
    if not given:
        return None
    if re.fullmatch(rf"(https?://[!-~]+/)?{kind}/{FHIR_ID}", given):
        return {"reference": given}
    if token := re.fullmatch(r"([A-Za-z][\w+.\-]*:[!-{}~]+)\|(.+)", given):
        system, given = token[1], token[2]
    if are_ids and not system and re.fullmatch(FHIR_ID, given):
        return {"reference": f"{kind}/{given}"}
    resolved = look_up(kind, system, given) if system and look_up else None
    return {"reference": resolved, "type": kind, "identifier": {"system": system, "value": given}}


def _tidied(value: Any) -> Any:
    """FHIR allows nothing null or empty, and no control characters."""
    if isinstance(value, dict):
        return {name: kept for name, each in value.items() if (kept := _tidied(each)) is not None} or None
    if isinstance(value, list):
        return [kept for each in value if (kept := _tidied(each)) is not None] or None
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds")
    return _NOT_IN_STRINGS.sub(" ", value).strip() or None if isinstance(value, str) else value
