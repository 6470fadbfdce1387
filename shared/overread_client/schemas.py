"""The objects that the gateway takes and gives."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import ConfigDict, Field, RootModel, StringConstraints

from overread import results
from overread.cases import Value
from overread.objects import Object
from overread.plan import Plan
from overread.results import Estimate, LeftOut, Problem, Status

T = TypeVar("T")

NAME_PATTERN = r"^\w[\w .\-]{0,63}$"
MAX_BATCH = 10_000

Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN), Field(examples=["breast"])]
Id = Annotated[str, StringConstraints(max_length=32), Field(examples=["19a3f0c2d41e7b009f2c55e1a07d3c48"])]
Text = Annotated[str, StringConstraints(min_length=1, max_length=1024, strip_whitespace=True)]
Cell = (
    Annotated[float, Field(strict=True, allow_inf_nan=False)] | Annotated[str, Field(max_length=131_072)] | bool | None
)

# Where a reading stands in the worklist. The last three are what a review makes of it.
State = Literal["waiting", "answered", "unknown", "rejected", "failed", "confirmed", "corrected", "dismissed"]


class Request(Object):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Page(Object, Generic[T]):
    items: list[T]
    next_cursor: str | None = Field(description="Pass it as `cursor` for the next page. Null on the last.")


class Modality(Object):
    name: str = Field(examples=["face"])
    takes_rows: bool
    suffixes: tuple[str, ...]
    companions: tuple[str, ...] = Field(description="Endings of files that join the case of the same name.")
    several: bool = Field(False, description="A case may hold several images.")
    series: bool = Field(False, description="A folder of DICOM images is one case, sent as an archive.")
    bids_suffix: str | None = Field(None, description="The scans that it takes from a BIDS data set.")
    options: dict[str, Any] = Field(description="The options' JSON Schema.")


class NewCohort(Request):
    name: Name
    modality: Text = Field(examples=["table"])
    options: dict[str, Any] = Field({}, description="The options with which new cases are measured.")


class Cohort(Object):
    name: Name
    modality: str = Field(examples=["table"])
    options: dict[str, Any]
    id_column: str | None
    cases: int = Field(examples=[569])
    labels: dict[str, int] = Field(examples=[{"benign": 357, "malignant": 212}])
    measuring: int = Field(0, description="Those of its `cases` that are still being measured.")
    rejected: int = 0
    excluded: int = 0
    created: datetime


class About(Request):
    """What is known of a case besides its files or measurements."""

    source: Text | None = Field(None, description="What to call it. By default, its file's name.")
    patient: Text | None = Field(None, examples=["P-1042"])
    order: Text | None = Field(None, description="The caller's order or accession number.", examples=["A-77310"])
    attributes: dict[str, Cell] = Field({}, examples=[{"age": 61, "site": "north"}])


class Row(About):
    measurements: dict[str, Cell] = Field(examples=[{"mean radius": 17.99, "mean texture": 10.38}])


class Rows(Request):
    rows: list[Row] = Field(min_length=1, max_length=MAX_BATCH)


class Membership(About):
    label: Text = Field(examples=["malignant"])
    key: Text | None = Field(None, description="A case sent again under its key is updated, not added.")


class Member(Membership):
    files: int = Field(1, ge=1, description="How many of the form's files are this case's.")


class Members(RootModel[list[Member]]):
    pass


class Memberships(Request):
    cases: str = Field(
        description="As a JSON array, each case's `label`, its other fields, and `files` if it has more than one.",
        examples=['[{"label": "benign", "key": "a"}, {"label": "malignant", "files": 2}]'],
    )


class MemberChange(Request):
    label: Text | None = None
    excluded: bool | None = Field(None, description="An excluded case stays, but training on the cohort skips it.")


class LabelledRow(Membership, Row):
    pass


class TableColumns(Request):
    label: Text | None = Field(None, description="The column of labels. By default, `label`.")
    id_column: Text | None = Field(None, description="The column that names each row's patient.")


class Artifact(Object):
    id: Id
    kind: Literal["upload", "annotation", "picture"]
    name: str = Field(examples=["crop.png"])
    size: int
    sha256: str


class Case(Object):
    id: Id
    source: str = Field(examples=["a.jpg"])
    modality: str = Field(examples=["face"])
    status: Status = Field(description="How far measuring has come.")
    label: str | None = Field(None, description="Its label in the cohort that was asked for.")
    key: str | None = None
    excluded: bool = False
    patient: str | None
    order: str | None = None
    attributes: dict[str, Value]
    measurements: dict[str, Value]
    missing: dict[str, str] = Field(description="Why a measurement is null.")
    revision: int = Field(0, description="Of its annotations. Measurements and pictures are of this one.")
    artifacts: list[Artifact]
    problem: Problem | None
    created: datetime


class Cases(Object):
    items: list[Case] = Field(description="In the order of the input.")


class Revising(Request):
    base: int | None = Field(None, ge=0, description="The revision that was edited. If it is not the latest: 409.")


class Annotations(Revising):
    files: dict[Text, Any] = Field(
        max_length=1000,
        description="Each file's JSON, by a name like that of its picture.",
        examples=[{"a.geojson": {"type": "MultiPoint", "coordinates": [[120, 84], [310, 95]]}}],
    )


class Revision(Object):
    """A whole set of a case's annotations."""

    case: Id
    number: int = Field(examples=[1])
    files: list[Artifact]
    created: datetime


class Measured(About):
    pipeline: str = Field(max_length=65_536, description="As JSON, the version and options of each block.")


class Rereading(Request):
    model: Text = Field(examples=["breast"])


class Import(Object):
    """What became of the tables' rows. A table that cannot be read is among the rejected."""

    cases: list[Id]
    unlabelled: int
    rejected: list[results.Reading]
    id_column: str | None


class Training(Plan):
    name: Name
    cohort: Name | None = Field(None, description="By default, the cohort with the model's name.")
    cases: list[Id] | None = Field(
        None,
        description="Train on exactly these cases of the cohort. Without it, on the whole cohort, "
        "keeping the last version's group, columns, classes and options unless they are given.",
    )
    live: bool = Field(False, description="Make the new version live. A name's first version always is.")
    left_out: LeftOut = Field(LeftOut(), description="Inputs that never became cases, for the model to count.")


class Evaluating(Request):
    cohort: Name
    cases: list[Id] | None = Field(None, description="By default, the whole cohort.")
    against: list[Text] = Field([], max_length=10, description="Other models to compare.", examples=[["breast@1"]])
    answers: list[Text] = Field([], max_length=100, description="Columns or attributes with a clinician's labels.")


class Model(results.Summary):
    name: Name
    version: int = Field(examples=[1])
    live: bool
    cohort: str
    weights: Id | None = Field(description="The artifact that `overread.load` opens. Null only once it is withdrawn.")
    withdrawn: bool = Field(False, description="An erasure has taken its weights, so it reads nothing.")
    imported: bool = Field(False, description="It was trained and validated at another site.")
    created: datetime


class Arriving(Request):
    live: bool = Field(False, description="Make the new version live. A name's first version always is.")


class Live(Request):
    version: int = Field(ge=1, lt=2**31, examples=[2])


class Input(Object):
    name: str = Field(examples=["glucose (mg/dL)"])
    title: str = Field(examples=["glucose"])
    unit: str | None = Field(examples=["mg/dL"])
    categories: list[str] | None
    low: float | None = Field(description="The least in the cohort.")
    median: float | None
    high: float | None
    reliance: float | None = Field(None, description="Its share of the model's answers.")


class Inputs(Object):
    columns: list[Input] = Field(description="What a row needs. Empty for a model that reads files.")
    attributes: list[Input] = Field(description="What every case must come with.")


class Monitoring(Object):
    """How a version has done in use."""

    reviewed: int = Field(description="Answers that a person gave a label. Cases that it was trained on do not count.")
    accuracy: Estimate
    validated: Estimate
    worse: bool = Field(description="From 10 readings on: the interval of `accuracy` lies below that of `validated`.")
    unknown: int = Field(description="Reviewed readings that were unknown. `accuracy` leaves them out.")
    recent: int = Field(description="The readings that `drift` rests on.")
    drift: list[str] | None = Field(description="How their inputs differ from the cohort's. Null with fewer than 10.")


class Reviewing(Request):
    label: Text | None = Field(description="What the case proved to be. Null dismisses the reading.")
    note: Annotated[str, StringConstraints(max_length=4000, strip_whitespace=True)] = ""
    join: bool = Field(False, description="Add the case to its model's cohort, under this label.")


class Review(Object):
    state: State
    label: str | None
    note: str
    cohort: str | None = Field(description="The cohort that the case joined.")
    by: str
    created: datetime


class Reading(results.Reading):
    id: Id
    model: str = Field(examples=["breast@1"])
    case: Id
    revision: int = Field(0, description="Of the case's annotations, as it was read.")
    state: State | None = Field(None, description="Null in a receipt.")
    review: Review | None = Field(None, description="The latest.")
    patient: str | None = None
    order: str | None = None
    attributes: dict[str, Value]
    created: datetime


class Readings(Object):
    items: list[Reading] = Field(description="In the order of the input.")


class Progress(Object):
    step: str = Field(examples=["measuring"])
    done: int = Field(examples=[120])
    total: int = Field(examples=[400])


class Job(Object):
    id: Id
    task: Literal["measure", "train", "evaluate", "report", "export"]
    stage: Literal["preprocess", "features", "train"]
    status: Status
    progress: Progress | None
    attempts: int
    case: Id | None
    reading: Id | None = None
    model: str | None = Field(description="The version that it made or works on.", examples=["breast@1"])
    name: str | None = Field(None, description="Its model's name, also before there is a version.")
    cohort: str | None = Field(None, description="Its model's cohort.")
    evaluation: results.Evaluation | None
    problem: Problem | None
    created: datetime


class Retried(Object):
    jobs: list[Id]
