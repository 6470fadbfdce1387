"""What CDS Hooks sends and expects. A caller's further fields are ignored."""

from typing import Any, Literal

from pydantic import Field

from overread.objects import Object
from overread_client.health_record import FHIR_ID, Coding, Feedback


class Service(Object):
    hook: Literal["patient-view"]
    id: str
    title: str
    description: str
    prefetch: dict[str, str]


class Services(Object):
    services: list[Service]


class HookContext(Object):
    patientId: str = Field(pattern=rf"^(Patient/)?{FHIR_ID}$", examples=["1288992"])


class FhirAuthorization(Object):
    access_token: str = Field(pattern=r"^[!-~]+$", max_length=16_384, repr=False)


class Hook(Object):
    hook: Literal["patient-view"]
    context: HookContext
    fhirServer: str | None = Field(None, max_length=1024)
    fhirAuthorization: FhirAuthorization | None = None
    prefetch: dict[str, Any] | None = None

    @property
    def patient(self) -> str:
        return self.context.patientId.removeprefix("Patient/")


class CardSource(Object):
    label: str


class Link(Object):
    label: str
    url: str
    type: Literal["absolute"]


class Card(Object):
    uuid: str
    summary: str = Field(max_length=139)
    detail: str = Field(description="Markdown.")
    indicator: Literal["info", "warning"]
    source: CardSource
    overrideReasons: list[Coding]
    links: list[Link] | None = None


class Cards(Object):
    cards: list[Card]


class Feedbacks(Object):
    feedback: list[Feedback] = Field(max_length=1000)
