"""A reading as a card."""

import re
from collections.abc import Iterator
from uuid import UUID

from overread.results import NOTICE
from overread_client.health_record import Coding
from overread_gateway.cds.messages import Card, CardSource, Link
from overread_gateway.fhir.choosing import ORIGIN
from overread_gateway.fhir.reports import Report, percent

_RESEARCH = " For research use only."
_LONGEST = 139 - len(_RESEARCH)
_REASONS = [
    Coding(system="urn:overread:override-reason", code=code, display=display)
    for code, display in (
        ("known", "Already known"),
        ("wrong-data", "Its data are wrong or out of date"),
        ("disagree", "I disagree"),
        ("not-relevant", "Not relevant now"),
    )
]


def card_of(report: Report, console: str | None) -> Card:
    reading, summary = report.reading, " ".join(f"{report.title}: {_finding(report)}.".split())
    link = console and Link(
        label="See the evidence", url=f"{console.rstrip('/')}/#/readings/{reading.id}", type="absolute"
    )
    return Card(
        uuid=str(UUID(reading.id)),
        summary=(summary if len(summary) <= _LONGEST else f"{summary[: _LONGEST - 1]}…") + _RESEARCH,
        detail="\n\n".join(_detail(report)),
        indicator="warning" if _is_flagged(report) else "info",
        source=CardSource(label=f"Overread {reading.model}"),
        overrideReasons=_REASONS,
        links=[link] if link else None,
    )


def _finding(report: Report) -> str:
    reading = report.reading
    if reading.review and reading.review.label:
        return f"{report.outcome(reading.review.label).display}, as reviewed"
    if not report.is_answered:
        return "no estimate, since " + (
            "the model cannot speak for this patient" if reading.unknown else "the data do not allow one"
        )
    positive = (each for each in reading.candidates if each.label == report.summary["positive"])
    shown = next(positive, reading.candidates[0])
    return f"{percent(shown.probability)} for the candidate “{report.outcome(shown.label).display}”"


def _is_flagged(report: Report) -> bool:
    reading, positive = report.reading, report.summary["positive"]
    if reading.review or not report.is_answered:
        return False
    return reading.operating_point.flagged if reading.operating_point else reading.candidates[0].label == positive


def _detail(report: Report) -> Iterator[str]:
    reading = report.reading
    yield _plain(report.conclusion)
    if report.is_answered:
        weights = sorted(reading.contributions, key=lambda name: -abs(reading.contributions[name]))[:3]
        yield from [f"What weighs most: {_plain(', '.join(weights))}."] if weights else []
        yield f"Validated on {report.summary['cases']:,} cases. {_plain(report.summary['validation']['verdict'])}"
    origins = {name.removeprefix(ORIGIN): told for name, told in reading.attributes.items() if name.startswith(ORIGIN)}
    if origins:
        yield "From the record:"
        yield "\n".join(f"- {_plain(f'{name}: {told}')}" for name, told in origins.items())
    if reading.imputed:
        yield f"Missing, and filled in: {_plain(', '.join(reading.imputed))}."
    yield NOTICE


def _plain(text: str) -> str:
    """So that no name or value becomes a link, a picture or markup."""
    return re.sub(r"[\\`*_\[\]<>&|~#@]|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
