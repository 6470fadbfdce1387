"""The parts of FHIR resources that are read. All else in them is ignored, whether it is valid or not."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError
from pydantic.alias_generators import to_camel

from overread.errors import WrongCall

LOINC, UCUM = "http://loinc.org", "http://unitsofmeasure.org"

Json = dict[str, Any]
T = TypeVar("T", bound=BaseModel)

_TYPE = re.compile("[A-Z][a-z][A-Za-z]+")
_ALSO_LOINC = (LOINC, "https://loinc.org", "urn:oid:2.16.840.1.113883.6.1", None)


class WrongBundle(WrongCall):
    code = "wrong-bundle"


def _moment(text: object) -> datetime:
    """A year, month or day counts from its start. A time with no zone, which FHIR forbids, counts as UTC."""
    if not (isinstance(text, str) and re.match(r"(1[89]|[2-8]\d)\d\d($|-)", text)):
        raise ValueError("it is no date such as 2024-05-12T08:30:00+02:00")
    parsed = datetime.fromisoformat((text + "-01-01"[len(text) - 4 :]).replace(":60", ":59"))
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def _birthday(text: object) -> date:
    """The middle of a year or a month, if no more is known."""
    return _moment(text + {4: "-07-01", 7: "-15"}.get(len(text), "") if isinstance(text, str) else text).date()


Status = Literal[
    "registered", "preliminary", "final", "amended", "corrected", "cancelled", "entered-in-error", "unknown"
]
Moment = Annotated[datetime, BeforeValidator(_moment)]
Short = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1024)]


class Element(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True, defer_build=True)


class Coding(Element):
    system: Short | None = None
    code: Short | None = None


class Concept(Element):
    coding: list[Coding] = []

    @property
    def codes(self) -> list[str]:
        return [each.code for each in self.coding if each.code]


class Identifier(Element):
    system: Short | None = None
    value: Short | None = None


class Reference(Element):
    reference: Short | None = None
    identifier: Identifier | None = None


class Quantity(Element):
    value: Annotated[Decimal, Field(gt=-1e30, lt=1e30)] | None = None
    comparator: Short | None = None
    unit: Short | None = None
    system: Short | None = None
    code: Short | None = None

    @property
    def ucum(self) -> str | None:
        return self.code if self.code and self.system in (UCUM, None) else self.unit or None


class Period(Element):
    start: Moment | None = None
    end: Moment | None = None


class Result(Element):
    """An observation's own, or one of its components."""

    value_quantity: Quantity | None = None
    value_integer: Annotated[Decimal, Field(gt=-1e30, lt=1e30)] | None = None
    value_codeable_concept: Concept | None = None
    value_boolean: bool | None = None
    value_string: str | None = None
    data_absent_reason: Any = None
    modifier_extension: Any = None


class Subjected(Element):
    """What tells whether an observation or a condition is of interest."""

    code: Concept = Field(default_factory=Concept)
    subject: Reference = Field(default_factory=Reference)


class Observation(Element):
    status: Status | None = None
    focus: Any = None
    effective_date_time: Moment | None = None
    effective_instant: Moment | None = None
    effective_period: Period = Field(default_factory=Period)
    issued: Moment | None = None
    modifier_extension: Any = None

    @property
    def when(self) -> datetime | None:
        period = self.effective_period
        return self.effective_date_time or self.effective_instant or period.end or period.start or self.issued


class Condition(Element):
    clinical_status: Concept = Field(default_factory=Concept)
    verification_status: Concept = Field(default_factory=Concept)
    onset_date_time: Moment | None = None
    recorded_date: Moment | None = None
    abatement_date_time: Moment | None = None
    modifier_extension: Any = None


class Extension(Element):
    value_coding: Coding | None = None
    value_codeable_concept: Concept | None = None
    extension: list["Extension"] = []

    @property
    def codings(self) -> list[Coding]:
        own = [self.value_coding] if self.value_coding else []
        in_concept = self.value_codeable_concept.coding if self.value_codeable_concept else []
        return own + in_concept + [coding for each in self.extension for coding in each.codings]


class Patient(Element):
    id: Short | None = None
    identifier: list[Identifier] = []
    gender: Short | None = None
    birth_date: Annotated[date, BeforeValidator(_birthday)] | None = None
    deceased_boolean: bool | None = None
    deceased_date_time: Moment | None = None
    extension: list[Extension] = []


class Entry(NamedTuple):
    resource: Json
    url: str | None


def parsed(kind: type[T], part: Json, resource: Json) -> T:
    try:
        return kind.model_validate(part)
    except ValidationError as error:
        fault = error.errors()[0]
        path = ".".join(map(str, (resource["resourceType"], *fault["loc"])))
        raise WrongBundle(
            f"{path} of {str(resource.get('id', 'a resource with no id'))[:64]!r}: {fault['msg']}."
        ) from None


def objects(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def codes_of(part: Json) -> set[str]:
    """As a mapping writes them. It takes what is not valid, since most observations are of no interest."""
    concept = part.get("code")
    codings = objects(concept.get("coding")) if isinstance(concept, dict) else []
    written = ((each.get("system"), str(each.get("code")).strip()) for each in codings)
    return {code if system in _ALSO_LOINC else f"{system}|{code}" for system, code in written}


def entries(resources: Iterable[Json]) -> Iterator[Entry]:
    """The resources, those that they contain, and those of bundles at any depth."""
    rest = [Entry(resource, None) for resource in resources]
    for entry in rest:
        if not _TYPE.fullmatch(kind := str(entry.resource.get("resourceType"))) or kind == "None":
            raise WrongBundle(f"A resource has the resourceType {kind[:40]!r}, which FHIR does not know.")
        yield entry
        for each in objects(entry.resource.get("entry")) if entry.resource.get("resourceType") == "Bundle" else ():
            if isinstance(resource := each.get("resource"), dict):
                rest.append(Entry(resource, url if isinstance(url := each.get("fullUrl"), str) else None))
        contained = objects(entry.resource.get("contained"))
        rest += [Entry(each, None) for each in contained if each.get("resourceType") != "Patient"]


def load_bundle(content: bytes) -> Json:
    try:
        bundle = json.loads(content)
    except UnicodeDecodeError:
        return load_bundle(content.decode("latin-1").encode())  # the same for all that is read, but for µ and °
    except (ValueError, RecursionError) as error:
        cause = (
            "it is XML" if content.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<") else getattr(error, "msg", "too deep")
        )
        at = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise WrongBundle(f"The bundle is not JSON ({cause}{at}).") from None
    if not isinstance(bundle, dict) or bundle.get("resourceType") != "Bundle":
        raise WrongBundle("Send a FHIR Bundle with the Patient and their Observations.")
    return bundle
