"""What Overread answers: the same objects in the library, the API and `--json`."""

from typing import Any, Literal

from pydantic import BaseModel, Field

NOTICE = "For research use only. Not for use in diagnostic procedures."

Status = Literal["queued", "running", "done", "rejected", "failed"]


class Problem(BaseModel):
    """What is wrong and what to do (RFC 9457)."""

    type: str = Field(examples=["urn:overread:problem:no-face"])
    title: str = Field(examples=["No face"])
    status: int = Field(examples=[422])
    detail: str = Field(examples=["a.jpg: no face was found. Use a photo that shows one face from the front."])

    @classmethod
    def of(cls, code: str, detail: str, status: int = 422) -> "Problem":
        title = code.replace("-", " ").capitalize()
        return cls(type=f"urn:overread:problem:{code}", title=title, status=status, detail=detail)


class Estimate(BaseModel):
    """A figure with its 95% interval. Null where it is undefined."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


class ClassFigures(BaseModel):
    cases: int
    validated: bool = Field(description="False when no case could be held out without emptying the class.")
    sensitivity: Estimate = Estimate()
    specificity: Estimate = Estimate()
    ppv: Estimate = Estimate()
    npv: Estimate = Estimate()


class Validation(BaseModel):
    """How the whole training procedure did on cases that it had not seen."""

    scheme: str = Field(examples=["nested 5-fold"])
    held_out: int = Field(description="The number of cases that the figures rest on.")
    groups: int = Field(description="Independent sets of cases: a patient, group or set of duplicates is one.")
    accuracy: Estimate = Estimate()
    balanced_accuracy: Estimate = Estimate()
    auc: Estimate = Estimate()
    brier: Estimate = Estimate()
    calibration_slope: Estimate = Estimate()
    top_2: Estimate = Estimate()
    top_3: Estimate = Estimate()
    kappa: Estimate = Field(Estimate(), description="Quadratically weighted; only for ordered classes.")
    per_class: dict[str, ClassFigures]


class LeftOut(BaseModel):
    """How many inputs a model was not trained on."""

    unlabelled: int = Field(0, ge=0)
    rejected: int = Field(0, ge=0)


class Summary(BaseModel):
    """What a model is and how good it is."""

    modality: str = Field(examples=["table"])
    classifier: str = Field(examples=["logistic"])
    pipeline: str = Field(description="The steps that were chosen, with their settings.")
    classes: list[str] = Field(examples=[["benign", "malignant"]])
    positive: str | None = None
    cases: int = Field(examples=[569])
    left_out: LeftOut
    columns: list[str] | None = Field(None, description="The columns that a row needs.")
    id_column: str | None = None
    options: dict[str, Any]
    seed: int
    threshold: float = Field(description="A case whose similarity is below this is unknown.")
    coverage: float = Field(description="How often `plausible` is meant to hold the true class.")
    validation: Validation
    notes: list[str] = Field(description="What was left out or changed, and why.")
    notice: str = NOTICE


class Candidate(BaseModel):
    label: str = Field(examples=["malignant"])
    probability: float = Field(examples=[0.93])


class Neighbour(BaseModel):
    """A confirmed case that resembles the one read."""

    case: str | None = Field(None, description="Its id in the record.")
    source: str
    label: str
    similarity: float


class Reading(BaseModel):
    """What a model says of one case."""

    source: str = Field(examples=["a.jpg"])
    status: Status
    candidates: list[Candidate] = Field([], description="Every class, likeliest first.")
    plausible: list[str] = Field([], description="The classes that cannot be ruled out.")
    unknown: bool = Field(False, description="The case is unlike everything that the model has seen.")
    reason: str | None = Field(None, description="Why it is unknown.")
    similarity: float | None = Field(None, description="To the nearest confirmed case, from 0 to 1.")
    neighbours: list[Neighbour] = []
    imputed: list[str] = Field([], description="Columns whose missing value was filled in.")
    notice: str = NOTICE
    problem: Problem | None = None
