"""The gateway's objects that say how a table or a folder would be understood, before anything is stored."""

from typing import Annotated, Literal

from pydantic import Base64Bytes, Field, StringConstraints

from overread.cases import Value
from overread.objects import Object
from overread.results import Reading
from overread_client.schemas import TableColumns, Text

MAX_PATHS = 200_000

RelativePath = Annotated[str, StringConstraints(min_length=1, max_length=1024)]


class ColumnPreview(Object):
    name: str
    kind: Literal["number", "category", "id", "unused"]
    note: str | None = Field(description="What is left out of it, and why.")
    missing: int
    examples: list[str]
    classes: dict[str, int] | None = Field(description="Its values and their counts, if it could hold labels.")


class TablePreview(Object):
    name: str
    rows: int
    columns: list[ColumnPreview]
    label: str | None = Field(description="The column that most likely holds the labels.")
    id_column: str | None
    faults: list[str] = Field(description="What is wrong with some rows, for the first hundred.")


class Listing(TableColumns):
    """A folder, by its files' names."""

    modality: Text
    paths: list[RelativePath] = Field(min_length=1, max_length=MAX_PATHS, examples=[["benign/a.png"]])
    contents: dict[RelativePath, Base64Bytes] = Field(
        {}, description="In base64: its tables, and the start of one DICOM file in each folder."
    )
    labels: RelativePath | None = Field(None, description="Its table of labels. Without one, folders are classes.")
    together: bool = Field(False, description="A patient's files of one class are one case.")
    labelled: bool = Field(True, description="False for cases to read, which need no label.")


class PlannedCase(Object):
    source: str
    files: list[list[str]] = Field(description="For each file to send, its path, or the paths to pack as one archive.")
    label: str | None
    patient: str | None
    attributes: dict[str, Value]


class FolderPreview(Object):
    cases: list[PlannedCase]
    unlabelled: int
    rejected: list[Reading]
