"""The gateway's objects for DICOM: who may send, which model reads what, and the series that have arrived."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, IPvAnyNetwork, StringConstraints

from overread.objects import Object
from overread.results import Problem
from overread_client.schemas import Id, Name, Request, State, Text

if TYPE_CHECKING:
    from overread_client.client import Client

AE_TITLE_PATTERN = r"^[!-\[\]-~]([ -\[\]-~]{0,14}[!-\[\]-~])?$"

AeTitle = Annotated[str, StringConstraints(pattern=AE_TITLE_PATTERN), Field(examples=["PACS"])]
Patterns = Annotated[dict[Text, Annotated[str, StringConstraints(max_length=1024)]], Field(max_length=32)]
SeriesState = Literal["receiving", "routed", "incomplete", "rejected", "unmatched", "dismissed"]


class DicomCaller(Request):
    ae_title: AeTitle
    hosts: list[IPvAnyNetwork] = Field(
        [], max_length=100, description="Where it may call from. Empty for anywhere.", examples=[["192.0.2.7"]]
    )


class DicomRule(Request):
    """Tags are keywords, `0008,0060` or `caller`. Patterns take `*`, `?` and `|`, and ignore case."""

    name: Name
    model: Text = Field(description="A name for its live version, or `name@2`.", examples=["atrophy"])
    match: Patterns = Field(description="All must hold.", examples=[{"Modality": "MR", "SeriesDescription": "*t1*"}])
    unless: Patterns = Field({}, description="None may hold.", examples=[{"ContrastBolusAgent": "?*"}])
    ignore_counts: bool = Field(False, description="For scanners whose instance numbers or image counts mislead.")


class DicomSetup(Object):
    ae_title: AeTitle
    listening: str | None = Field(description="Where this gateway takes C-STORE.", examples=["127.0.0.1:11112"])
    tls: bool
    problem: str | None = Field(description="Why it does not listen, though a caller is named.")
    callers: list[DicomCaller]
    rules: list[DicomRule]


class SeriesReading(Object):
    id: Id
    model: str = Field(examples=["atrophy@1"])
    state: State
    problem: Problem | None


class Series(Object):
    id: Id
    state: SeriesState
    reason: str | None = Field(description="Why it was not read, and what to do.")
    patient: str | None = Field(examples=["P-1042"])
    order: str | None = Field(description="Its accession number.")
    description: str = Field(examples=["t1_mprage"])
    modality: str = Field(description="DICOM's.", examples=["MR"])
    caller: str = Field(description="The AE title that sent it last, or `STOW-RS`.")
    study_uid: str
    series_uid: str
    instances: int
    readings: list[SeriesReading]
    created: datetime


class Routing(Request):
    as_it_is: bool = Field(False, description="Overlook a transfer that broke off, and counts. Gaps still refuse it.")


class Dicom:
    """The routes as methods. Callers and rules need an admin's client."""

    def __init__(self, client: "Client") -> None:
        self._client = client

    def setup(self) -> DicomSetup:
        return self._client._call(DicomSetup, "GET", "dicom")

    def allow(self, caller: DicomCaller) -> DicomSetup:
        return self._client._call(DicomSetup, "POST", "dicom", "callers", json=caller.model_dump(mode="json"))

    def disallow(self, ae_title: str) -> None:
        self._client._send("DELETE", "dicom", "callers", ae_title)

    def set_rule(self, rule: DicomRule) -> DicomRule:
        return self._client._call(DicomRule, "POST", "dicom", "rules", json=rule.model_dump())

    def remove_rule(self, name: str) -> None:
        self._client._send("DELETE", "dicom", "rules", name)

    def series(self, states: Sequence[str] = (), patient: str | None = None) -> Iterator[Series]:
        """Newest first."""
        return self._client._pages(Series, "series", state=list(states), patient=patient, newest=True)

    def route(self, series_id: str, as_it_is: bool = False) -> Series:
        return self._client._call(Series, "POST", "series", series_id, "routing", json={"as_it_is": as_it_is})

    def dismiss(self, series_id: str) -> Series:
        return self._client._call(Series, "POST", "series", series_id, "dismissal")

    def results(self, reading_id: str) -> dict[str, bytes]:
        """A reading's DICOM files, by their names."""
        with zipfile.ZipFile(io.BytesIO(self._client._send("GET", "readings", reading_id, "dicom").content)) as files:
            return {name: files.read(name) for name in files.namelist()}
