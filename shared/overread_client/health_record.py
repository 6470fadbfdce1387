"""The gateway's objects for FHIR mappings and CDS Hooks, and their routes as methods."""

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from overread.objects import Object
from overread_client.destinations import Models
from overread_client.schemas import Id, Name, Reading, Request, Text

if TYPE_CHECKING:
    from overread_client.client import Client

FHIR_JSON = "application/fhir+json"
FHIR_ID = r"[A-Za-z0-9\-.]{1,64}"

Uri = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][\w+.\-]*:[!-{}~]{1,500}$")]
Code = Annotated[str, StringConstraints(pattern=r"^[!-~]+( [!-~]+)*$", max_length=600)]
Codes = Annotated[
    list[Code], Field(max_length=100), BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]
Days = Annotated[float, Field(gt=0, le=50_000)]


class Source(Request):
    """Where a column's value is found."""

    model_config = ConfigDict(serialize_by_alias=True)

    kind: Literal["observations", "age", "gender", "conditions", "extensions"] = Field("observations", alias="from")
    loinc: Codes = Field([], description="Any of these. A local code is `system|code`.", examples=[["2345-7"]])
    panels: Codes = Field([], description="Observations that have it as a component, for a search to find.")
    unit: Code | None = Field(None, description="The model's, in UCUM.", examples=["mg/dL"])
    molar_mass: float | None = Field(None, gt=0, lt=1e8, description="In g/mol, if it is not built in.")
    values: dict[Code, Text] = Field({}, max_length=2000, description="The cell for each code. `E11*` is a prefix.")
    otherwise: Text | None = Field(None, description="The cell if there are conditions, but none of `values`.")
    max_age_days: Days | None = None
    required: bool = Field(False, description="Reject a patient without it, instead of filling it in.")
    use_bounds: bool = Field(False, description="Take a result such as `<5` as 5.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.kind == "observations") != bool(self.loinc):
            raise ValueError("give either `loinc` or `from`")
        if self.unit and self.values:
            raise ValueError("give either `unit` or `values`")
        if self.kind in ("conditions", "extensions") and not self.values:
            raise ValueError("give `values`: the cell that each code stands for")
        if self.otherwise and self.kind != "conditions":
            raise ValueError("only conditions have an `otherwise`")
        return self


class Outcome(Request):
    """What a class is called in the health record."""

    display: Text
    system: Uri | None = None
    code: Code | None = None


class Mapping(Request):
    title: Annotated[Text, Field(max_length=60)] | None = Field(None, examples=["Cataract risk"])
    columns: dict[Text, Source | None] = Field({}, max_length=2000, description="A null column is always filled in.")
    max_age_days: Days | None = Field(None, description="Older observations do not count. A column may have its own.")
    outcomes: dict[Text, Outcome] = Field({}, max_length=2000, description="By class.")


class Naming(Request):
    """What a plain patient or order id is to a FHIR server. `Patient/123` and `system|value` speak for themselves."""

    patient_system: Uri | None = Field(None, description="It is a Patient's identifier in this system.")
    order_system: Uri | None = Field(None, description="It is a ServiceRequest's identifier in this system.")
    resource_ids: bool = Field(False, description="Where no system is given, it is the resource's own id.")


class NewCaller(Request):
    name: Name = Field(examples=["ehr"])
    issuer: Text = Field(description="Its tokens' `iss`.", examples=["https://ehr.example.org"])
    jwks: dict[str, Any] | None = Field(None, description="Its public keys, as a JWK Set.")
    jwks_url: Text | None = Field(None, description="Or where they are published.")
    ca: str | None = Field(None, description="As PEM, the certificates to trust there in place of the system's.")
    base_url: Text | None = Field(
        None, description="The gateway's, as it calls it. By default the public one, or this."
    )
    models: Models | None = Field(None, description="Only these services. By default, all.")


class Caller(NewCaller):
    id: Id
    created: datetime


class Coding(Object):
    system: Text | None = None
    code: Text | None = None
    display: Text | None = None


class OverrideReason(Object):
    reason: Coding | None = None
    userComment: str | None = Field(None, max_length=4000)


class Feedback(Object):
    """What a user did with a card."""

    card: str = Field(max_length=64, description="Its `uuid`: the reading's id, with hyphens.")
    outcome: Literal["accepted", "overridden"]
    overrideReason: OverrideReason | None = None
    outcomeTimestamp: datetime


class HealthRecord:
    def __init__(self, client: "Client") -> None:
        self._client = client

    def mapping(self, model: str) -> Mapping:
        return self._client._call(Mapping, "GET", "models", model, "mapping")

    def suggested_mapping(self, model: str) -> Mapping:
        """A draft from the columns' names and values. Nothing is stored."""
        return self._client._call(Mapping, "GET", "models", model, "mapping", "suggested")

    def map(self, model: str, mapping: Mapping) -> Mapping:
        return self._client._call(Mapping, "PUT", "models", model, "mapping", json=mapping.model_dump())

    def unmap(self, model: str) -> None:
        self._client._send("DELETE", "models", model, "mapping")

    def read(self, model: str, bundle: bytes, idempotency_key: str = "", **query: str | float) -> Reading:
        """Keywords are `patient`, `order`, `source` and `at`, and `threshold`, `sensitivity` and `prevalence`."""
        headers = {"Content-Type": FHIR_JSON, "Idempotency-Key": idempotency_key}
        path = ("models", model, "readings", "fhir")
        return self._client._call(Reading, "POST", *path, content=bundle, headers=headers, params=query)

    def bundle(self, reading_id: str, **query: str | bool) -> dict[str, Any]:
        """Keywords are `type` and the fields of `Naming`."""
        return dict(self._client._send("GET", "readings", reading_id, "fhir", params=query).json())

    def feedback(self, model: str) -> Iterator[Feedback]:
        return self._client._pages(Feedback, "models", model, "feedback")

    def add_caller(self, new: NewCaller) -> Caller:
        return self._client._call(Caller, "POST", "cds-callers", json=new.model_dump())

    def callers(self) -> Iterator[Caller]:
        return self._client._pages(Caller, "cds-callers")

    def remove_caller(self, name: str) -> None:
        self._client._send("DELETE", "cds-callers", name)
