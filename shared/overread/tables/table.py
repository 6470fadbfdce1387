"""Find the header and the rows in a grid of cells, and read each column's values."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from overread.cases import File, Value
from overread.errors import Rejected
from overread.tables import cells
from overread.tables.grid import read_grid
from overread.tables.names import match_names, name_key, some_of

_ROWS_TO_SNIFF = 60


@dataclass(frozen=True)
class Table:
    """Columns of text by name. `faults` says what is wrong with some rows, by their index."""

    name: str
    columns: dict[str, Sequence[str]]
    faults: dict[int, str]
    delimiter: str | None

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def find(self, wanted: str) -> str | None:
        return match_names([wanted], list(self.columns))[0]

    def require(self, wanted: str, remedy: str = "") -> str:
        if found := self.find(wanted):
            return found
        cause = f"there is no column {wanted!r}. The columns are {some_of(list(self.columns), 40)}. {remedy}"
        raise Rejected(self.name, "missing-column", cause.strip())

    def texts(self, name: str | None) -> list[str | None]:
        """A column as it was typed, or all gaps for None."""
        if name is None:
            return [None] * len(self)
        return [None if cells.is_missing(text) else text for text in self.columns[name]]

    def values(self, names: Iterable[str]) -> dict[str, list[Value]]:
        """Columns as numbers, text and gaps. A column's own numbers settle its decimal mark if they can."""
        distinct = {name: set(self.columns[name]) for name in names}
        marks = {name: cells.decimal_marks(texts) for name, texts in distinct.items()}
        of_file = set().union(*marks.values()) or ({"."} if self.delimiter in (",", None) else set())
        columns = {}
        for name, texts in distinct.items():
            meanings = self._meanings(name, texts, marks[name] or of_file)
            columns[name] = [meanings[text] for text in self.columns[name]]
        return columns

    def _meanings(self, name: str, texts: set[str], marks: set[str]) -> dict[str, Value]:
        if len(marks) == 1:
            return {text: cells.value(text, *marks) for text in texts}
        meanings = {}
        for text in sorted(texts):
            point, comma = cells.value(text, "."), cells.value(text, ",")
            if "," in text and point != comma and isinstance(point, float) and isinstance(comma, float):
                cause = (
                    f"{text!r} in column {name!r} could mean {comma:g} or {point:g}. "
                    "Save the file with one decimal mark and no thousands separator."
                )
                raise Rejected(self.name, "ambiguous-number", cause)
            meanings[text] = point if isinstance(point, float) else comma
        return meanings


def read_table(file: File) -> Table:
    grid = read_grid(file)
    rows = [row for row in grid.rows if any(row)]
    start = _header_index(rows)
    if len(rows) <= start + 1:
        raise Rejected(file.name, "empty-table", "the table has no rows under its header, or is cut off.")
    header, body = rows[start], rows[start + 1 :]
    named = {index: " ".join(name.split()) for index, name in enumerate(header) if name}
    if all(cells.number(name) is not None for name in named.values()) or _looks_like_data(header, body):
        raise Rejected(file.name, "no-header", "the first row holds values. Add a row that names the columns.")
    if repeated := [key for key, count in Counter(map(name_key, named.values())).items() if count > 1]:
        raise Rejected(file.name, "repeated-column", f"two columns are named {some_of(repeated)}. Rename one.")

    width = max(named) + 1
    body = [row for row in body if row != header and not _is_remark(row, width)]  # printouts repeat the header
    faults = {}
    for index, row in enumerate(body):
        if len(row) < width:
            faults[index] = f"has {len(row)} of {width} cells, so the file may be cut off. Complete the row."
            row += [""] * (width - len(row))
        elif any(row[len(header) :]):
            faults[index] = f"has {len(row)} cells under {width} headings. Quote text that holds a separator."
    if not body:
        raise Rejected(file.name, "empty-table", "the table has no rows under its header.")
    columns: dict[str, Sequence[str]] = {name: [row[index] for row in body] for index, name in named.items()}
    return Table(file.name, columns, faults, grid.delimiter)


def _header_index(rows: list[list[str]]) -> int:
    """The first row that names nearly every column in use. Titles and notes above it are narrower."""
    top = [row for row in rows[:_ROWS_TO_SNIFF] if not row[0].startswith(("# ", "sep="))]
    filled = Counter(index for row in top for index, cell in enumerate(row) if cell)
    in_use = {index for index, count in filled.items() if count > len(top) / 2}
    for row in top:
        unnamed = in_use - {index for index, cell in enumerate(row) if cell}
        if unnamed <= {0} and sum(map(bool, row)) >= min(2, len(in_use)):  # an index column has no name
            return rows.index(row)
    return 0


def _looks_like_data(header: list[str], body: list[list[str]]) -> bool:
    """Whether every column of numbers is headed by a number too."""
    numeric = [name for name, cell in zip(header, body[0], strict=False) if cells.number(cell) is not None]
    return len(numeric) > 1 and all(cells.number(name) is not None for name in numeric)


def _is_remark(row: list[str], width: int) -> bool:
    """A footnote: a few words alone in the first cell of a wider table."""
    return width > 2 and not any(row[1:]) and (" " in row[0] or row[0].startswith("#"))
