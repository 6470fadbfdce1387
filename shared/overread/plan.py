"""What the user asks of a training run, and of a reading."""

from typing import Any, Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from overread.errors import WrongCall

T = TypeVar("T", bound=BaseModel)

Kind = Literal["auto", "knn", "svm", "lp", "me", "lda", "logistic"]
KINDS: tuple[str, ...] = get_args(Kind)
Scheme = Literal["auto", "nested", "k-fold", "half", "leave-one-out"]
SCHEMES: tuple[str, ...] = get_args(Scheme)


class Plan(BaseModel):
    model_config = ConfigDict(extra="forbid")

    classifier: Kind = "auto"
    seed: int = Field(0, ge=0, lt=2**32)
    group: str | None = Field(None, description="A column or attribute whose equal values stay in one fold.")
    columns: list[str] | None = Field(None, description="The only columns to learn from.")
    label_column: str | None = Field(None, description="The column that holds the labels in tables to test on.")
    id_column: str | None = Field(None, description="The column that names a row in tables to read.")
    positive: str | None = Field(None, description="The class that counts as a positive finding.")
    ordered: list[str] | None = Field(None, description="Every class, from the lowest grade to the highest.")
    validation: Scheme = "auto"
    folds: int | None = Field(None, ge=2, le=100, description="For nested and k-fold. By default 5.")
    repeats: int | None = Field(None, ge=1, le=100, description="By default 3 for a small cohort, else 1.")
    by_site: str | None = Field(None, description="Hold out each value of this column or attribute in turn.")
    by_period: str | None = Field(None, description="Test each period of this one on the earlier periods.")
    options: dict[str, Any] = Field({}, description="The modality's options.")


class Judging(BaseModel):
    """How a model judges a case. Each can be set for the model, and again for one reading."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    threshold: float | None = Field(None, ge=0, le=1, description="Similarity below which a case is unknown.")
    sensitivity: float | None = Field(None, gt=0, le=1, description="Flag so as to catch this share of positives.")
    prevalence: float | None = Field(None, gt=0, lt=1, description="The positive class's share where it is used.")


def checked(kind: type[T], **values: Any) -> T:
    """Build settings, or name the first one that is wrong."""
    try:
        return kind(**values)
    except ValidationError as error:
        first = error.errors()[0]
        raise WrongCall(f"{first['loc'][0]}={first['input']!r}: {first['msg']}.") from error
