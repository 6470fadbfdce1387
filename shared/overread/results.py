"""What Overread answers: the same objects in the library, the API and `--json`."""

from typing import Any, Literal

from pydantic import Field

from overread.objects import Object

NOTICE = "For research use only. Not for use in diagnostic procedures."

Status = Literal["queued", "running", "done", "rejected", "failed"]


class Problem(Object):
    """What is wrong and what to do (RFC 9457)."""

    type: str = Field(examples=["urn:overread:problem:no-face"])
    title: str = Field(examples=["No face"])
    status: int = Field(examples=[422])
    detail: str = Field(examples=["a.jpg: no face was found. Use a photo that shows one face from the front."])

    @classmethod
    def of(cls, code: str, detail: str, status: int = 422) -> "Problem":
        title = code.replace("-", " ").capitalize()
        return cls(type=f"urn:overread:problem:{code}", title=title, status=status, detail=detail)


class Estimate(Object):
    """A figure with its 95% interval. Null where it is undefined."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


class Difference(Estimate):
    """The model's figure minus the other's, on the same cases."""

    p: float | None = Field(None, description="Two-sided, from a paired test.")


class Rates(Object):
    """One class against the rest."""

    sensitivity: Estimate = Estimate()
    specificity: Estimate = Estimate()
    ppv: Estimate = Estimate()
    npv: Estimate = Estimate()
    false_positive_rate: Estimate = Estimate()
    false_negative_rate: Estimate = Estimate()
    lr_positive: Estimate = Estimate()
    lr_negative: Estimate = Estimate()
    lr_ratio: Estimate = Field(Estimate(), description="LR+ over LR-: the diagnostic odds ratio.")


class ClassFigures(Rates):
    cases: int
    validated: bool = Field(description="False when none of its cases could be tested.")
    coverage: Estimate = Field(Estimate(), description="How often `plausible` held this class when it was true.")


class Cut(Rates):
    """A grade and all above it, against those below. A case is called so if that has a probability of over a half."""

    auc: Estimate = Estimate()


class Figures(Object):
    """How well probabilities matched the truth, on cases that their model had not seen."""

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
    coverage: Estimate = Field(Estimate(), description="How often `plausible` held the true class.")
    plausible_classes: Estimate = Field(Estimate(), description="How many classes `plausible` held on average.")
    per_class: dict[str, ClassFigures]
    or_worse: dict[str, Cut] = Field({}, description="For ordered classes, by each grade but the lowest.")


class Comparison(Object):
    """A baseline, another model or a clinician, beside the model on the same cases."""

    name: str = Field(examples=["age alone"])
    cases: int
    accuracy: Estimate
    auc: Estimate = Estimate()
    accuracy_difference: Difference
    auc_difference: Difference = Difference()
    sensitivity_difference: Difference = Difference()
    specificity_difference: Difference = Difference()


class Validation(Figures):
    """How the whole training procedure did, and how simpler ones did in the same folds."""

    scheme: str = Field(examples=["nested 5-fold"])
    baselines: list[Comparison]
    verdict: str = Field(examples=["No better than age alone: AUC 0.870 against 0.867."])


class Evaluation(Figures):
    """How a finished model did on a new labelled cohort."""

    unknown: int = Field(description="Cases that it called unknown. The figures include them.")
    comparisons: list[Comparison]
    notes: list[str]
    notice: str = NOTICE


class LeftOut(Object):
    """How many inputs a model was not trained on."""

    unlabelled: int = Field(0, ge=0)
    rejected: int = Field(0, ge=0)


class Summary(Object):
    """What a model is and how good it is."""

    modality: str = Field(examples=["table"])
    classifier: str = Field(examples=["logistic"])
    pipeline: str = Field(description="The steps that were chosen, with their settings.")
    classes: list[str] = Field(examples=[["benign", "malignant"]])
    positive: str | None = None
    cases: int = Field(examples=[569])
    left_out: LeftOut
    columns: list[str] | None = Field(None, description="The columns that a row needs.")
    label_column: str | None = None
    id_column: str | None = None
    options: dict[str, Any]
    seed: int
    threshold: float = Field(description="A case whose similarity is below this is unknown.")
    coverage: float = Field(description="How often `plausible` is meant to hold the true class.")
    validation: Validation
    warnings: list[str] = Field(description="What could have flattered the figures, and what was done about it.")
    notes: list[str] = Field(description="What was left out or changed, and why.")
    notice: str = NOTICE


class Candidate(Object):
    label: str = Field(examples=["malignant"])
    probability: float = Field(examples=[0.93])


class Neighbour(Object):
    """A confirmed case that resembles the one read."""

    case: str | None = Field(None, description="Its id in the record.")
    source: str
    label: str
    similarity: float


class Standing(Object):
    """Where the case lies: the shares of held-out cases that got a lower probability for its first candidate."""

    among_that_class: float | None
    among_other_classes: float | None


class OperatingPoint(Object):
    """Whether the case is flagged, at the cut that reached the target sensitivity on held-out cases."""

    label: str
    flagged: bool
    sensitivity: float
    specificity: float


class Subgroup(Object):
    """The expert of a mixture that the gate trusts most for this case, counted from 1."""

    number: int
    probability: float


class Reading(Object):
    """What a model says of one case."""

    source: str = Field(examples=["a.jpg"])
    status: Status
    candidates: list[Candidate] = Field([], description="Every class, likeliest first.")
    plausible: list[str] = Field([], description="The classes that cannot be ruled out.")
    or_worse: dict[str, float] = Field({}, description="For ordered classes: each grade's probability with all above.")
    unknown: bool = Field(False, description="The case is unlike everything that the model has seen.")
    reason: str | None = Field(None, description="Why it is unknown.")
    similarity: float | None = Field(None, description="To the nearest confirmed case, from 0 to 1.")
    neighbours: list[Neighbour] = Field([], description="The nearest confirmed cases, nearest first.")
    contributions: dict[str, float] = Field(
        {}, description="What each variable adds to the first candidate's log odds, against a typical value."
    )
    standing: Standing | None = None
    operating_point: OperatingPoint | None = None
    subgroup: Subgroup | None = None
    warnings: list[str] = Field([], description="Columns that have shifted throughout the batch.")
    imputed: list[str] = Field([], description="Columns whose missing value was filled in.")
    notice: str = NOTICE
    problem: Problem | None = None


class Variable(Object):
    name: str
    value: float | str | None
    contribution: float
    percentile: float | None = Field(description="The share of the cohort with a lower value.")


class Weighed(Object):
    """One of a case's objects, such as a nucleus, and where it is in pixels."""

    picture: int = Field(description="Which of the case's pictures shows it, counted from 1.")
    number: int = Field(description="Its number in that picture's table and label image.")
    x: float
    y: float
    contribution: float = Field(description="How far the candidate's log odds fall without it.")


class Settled(Object):
    """What became of an outline or a click. Points are (x, y), as in its GeoJSON."""

    file: str
    number: int = Field(description="Its object in that file, counted from 1.")
    outline: list[tuple[float, float]]
    steps: list[list[tuple[float, float]]] = Field(description="The snake on its way there, with fewer points.")


class Evidence(Object):
    """Why a model put its first candidate first."""

    label: str
    variables: list[Variable]
    objects: list[Weighed] = Field([], description="The nuclei that weigh most, heaviest first.")
    pictures: dict[str, str] = Field(description="PNG images as data: URIs.")
    files: dict[str, str] = Field({}, description="Maps and tables to download, by file name, as data: URIs.")
    notice: str = NOTICE
