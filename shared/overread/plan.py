"""What the user asks of a training run."""

from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

Kind = Literal["auto", "knn", "svm", "lp", "me", "lda", "logistic"]
KINDS: tuple[str, ...] = get_args(Kind)


class Plan(BaseModel):
    model_config = ConfigDict(extra="forbid")

    classifier: Kind = "auto"
    seed: int = Field(0, ge=0, lt=2**32)
    group: str | None = Field(None, description="A column or attribute whose equal values stay in one fold.")
    columns: list[str] | None = Field(None, description="The only columns to learn from.")
    id_column: str | None = Field(None, description="The column that names a row in tables to read.")
    positive: str | None = Field(None, description="The class that counts as a positive finding.")
    ordered: list[str] | None = Field(None, description="Every class, from the lowest grade to the highest.")
    options: dict[str, Any] = Field({}, description="The modality's options.")
