"""The gateway's objects for erasure and retention."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from overread.objects import Object
from overread_client.schemas import Id, Request, Text

Days = Annotated[float, Field(gt=0, le=365_000, strict=True, allow_inf_nan=False)]


class Erasing(Request):
    patient: Text | None = Field(None, description="Exactly as it was given.", examples=["P-1042"])
    cases: list[Id] = Field([], max_length=10_000)
    models: list[Text] = Field([], max_length=100, description="Versions to withdraw, such as imported ones.")
    retrain: bool = Field(True, description="Train each live model that held a case again, without it.")

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.patient or self.cases or self.models):
            raise ValueError("name a patient, cases or models")
        return self


class Withdrawal(Object):
    model: str = Field(examples=["breast@1"])
    live: bool
    retrain: bool
    job: Id | None = Field(None, description="The one that trains it again.")


class Losses(Object):
    counts: dict[str, int] = Field(description="By kind.", examples=[{"cases": 2, "readings": 1, "artifacts": 14}])
    models: list[Withdrawal]


class Named(Object):
    id: Id
    source: str
    patient: str | None
    modality: str


class Preview(Losses):
    """What an erasure would remove."""

    cases: list[Named] = Field(description="The first 100.")
    similar: list[Named] = Field(
        description="Some that mention the patient's id or equal a named case, and would stay."
    )


class Erasure(Losses):
    """It holds opaque ids only. From its start no route shows the cases; once it is done, their bytes are gone."""

    id: Id
    status: Literal["erasing", "done"]
    cause: Literal["request", "retention", "restore"]
    waiting_for: str | None = Field(description="What keeps it from being done.")
    warnings: list[str] = Field(description="What it could not do.")
    created: datetime


class Retention(Request):
    """Null keeps for ever."""

    readings_days: Days | None = Field(
        None, description="For a case that is in no cohort and no model, from its last reading.", examples=[365]
    )
    cohorts_days: Days | None = Field(
        None, description="For every other case, from its arrival. Models that hold it are trained again."
    )


class Expiring(Object):
    cases: int


class Entry(Object):
    """What a ledger says of one erasure. This is a stored format."""

    id: Id
    cases: list[Id]
    models: list[Id] = Field([], description="Those that were withdrawn by name.")
    retrain: bool = True


class Ledger(Object):
    installation: Id
    written: datetime
    erasures: list[Entry]
