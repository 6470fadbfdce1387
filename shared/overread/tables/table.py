"""Find the header and the rows in a grid of cells, and read each column's values."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import cast

from overread.cases import File, Value
from overread.errors import Rejected
from overread.tables import cells, totals
from overread.tables.grid import MAX_CELLS, read_grid, too_large
from overread.tables.names import match_names, name_key, some_of

_ROWS_TO_SNIFF, _ROWS_AT_ONCE = 60, 5000
_JOINT = "\0"


@dataclass(frozen=True)
class Table:
    """Columns of text by name. `faults` says what is wrong with some rows, by their index.

    A column is a few long strings of cells joined by _JOINT, which take a tenth of the memory of single cells.
    """

    name: str
    columns: dict[str, list[str]]
    length: int
    faults: dict[int, str]
    delimiter: str | None

    def _cells(self, name: str) -> Iterator[str]:
        return chain.from_iterable(piece.split(_JOINT) for piece in self.columns[name])

    def head(self, length: int) -> "Table":
        columns = {name: [_JOINT.join(islice(self._cells(name), length))] for name in self.columns}
        return replace(
            self, columns=columns, length=length, faults={n: f for n, f in self.faults.items() if n < length}
        )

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
            return [None] * self.length
        signs = cells.has_signs(texts := list(self._cells(name)))
        return [None if cells.is_missing(text, signs) else text for text in texts]

    def values(self, names: Iterable[str]) -> dict[str, Sequence[Value]]:
        """Columns as numbers, text and gaps. A column's own numbers settle its decimal mark if they can."""
        marks = {name: cells.decimal_marks(self._cells(name)) for name in names}
        of_file = set().union(*marks.values()) or ({"."} if self.delimiter in (",", None) else set())
        return {name: self._values(name, own or of_file) for name, own in marks.items()}

    def numbers(self, wanted: str) -> list[float]:
        """A column that must be there, and hold a number in every row."""
        [values] = self.values([name := self.require(wanted)]).values()
        for index, value in enumerate(values):
            if fault := self.faults.get(index) or (not isinstance(value, float) and f"has no number under {name!r}."):
                raise Rejected(self.name, "broken-row", f"row {index + 1} {fault}")
        return cast(list[float], list(values))

    def _values(self, name: str, marks: set[str]) -> Sequence[Value]:
        if marks != {","} and (plain := cells.plain_numbers(self._cells(name))):
            return plain
        meanings = self._meanings(name, set(self._cells(name)), marks)
        if not any(isinstance(meaning, float) for meaning in meanings.values()):
            meanings["-"] = "-"  # passed on as typed: a few rows to read may show no plus, and the model knows
        return [meanings[text] for text in self._cells(name)]

    def _meanings(self, name: str, texts: set[str], marks: set[str]) -> dict[str, Value]:
        if len(marks) == 1:
            return {text: cells.value(text, min(marks)) for text in texts}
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
    rows: Iterator[list[str]] = filter(any, grid.rows)
    top = list(islice(rows, 2 * _ROWS_TO_SNIFF))
    start = _header_index(top)
    if len(top) <= start + 1:
        raise Rejected(file.name, "empty-table", "the table has no rows under its header, or is cut off.")
    header, body = top[start], top[start + 1 :]
    if len(body) > 1 and _is_units(body):
        units = (unit.strip("()[] ") for unit in (*body.pop(0), *[""] * len(header)))
        header = [f"{n} ({u})" if n and not cells.is_missing(u) else n for n, u in zip(header, units, strict=False)]
    named = {index: " ".join(name.split()) for index, name in enumerate(header) if name}
    if all(cells.number(name) is not None for name in named.values()) or _looks_like_data(header, body):
        raise Rejected(file.name, "no-header", "the first row holds values. Add a row that names the columns.")
    if repeated := [key for key, count in Counter(map(name_key, named.values())).items() if count > 1]:
        raise Rejected(file.name, "repeated-column", f"two columns are named {some_of(repeated)}. Rename one.")

    width, length, faults = max(named) + 1, 0, {}
    columns: dict[str, list[str]] = {name: [] for name in named.values()}
    rows = (row for row in chain(body, rows) if row != top[start] and not _is_remark(row, width))  # printouts repeat it
    leads: deque[str] = deque(maxlen=10)  # the last rows' first cells
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        if (length + len(some)) * width > MAX_CELLS:  # short rows are filled up
            raise too_large(file.name)
        for index, row in enumerate(some, length):
            if len(row) < width:
                faults[index] = f"has {len(row)} of {width} cells, so the file may be cut off. Complete the row."
                row += [""] * (width - len(row))
            elif any(row[len(header) :]):
                faults[index] = f"has {len(row)} cells under {width} headings. Quote text that holds a separator."
        for index, name in named.items():
            columns[name].append(_JOINT.join([row[index].replace(_JOINT, "") for row in some]))
        length += len(some)
        leads.extend(row[0] for row in some)
    if not length:
        raise Rejected(file.name, "empty-table", "the table has no rows under its header.")
    table = Table(file.name, columns, length, faults, grid.delimiter)
    if 0 < (closing := totals.named_like_totals(leads)) < length:
        values = table.values(name for index, name in named.items() if index)
        return table.head(length - totals.count(closing, table.texts(named.get(0)), values.values()))
    if grid.ends_in_a_cell and _is_cut(*table.texts(named[width - 1])[::-1][:_ROWS_AT_ONCE]):
        faults[length - 1] = "ends in half a word, so the file may be cut off. Complete the row."
    return table


def _is_cut(last: str | None, *others: str | None) -> bool:
    """Whether a column's last cell is only the start of one of its words."""
    if last is None or last in others or not last.isalpha() or cells.category(last) in ("yes", "no", "m", "f"):
        return False
    return any(other and other.startswith(last) for other in others)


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


def _is_units(body: list[list[str]]) -> bool:
    """Whether the first row gives units: no number, and nothing but a unit or a gap where others have words."""
    first, *others = body[:_ROWS_TO_SNIFF]
    numeric = {index for row in others for index, cell in enumerate(row) if cells.number(cell) is not None}
    words = [cell for index, cell in enumerate(first) if index not in numeric and not cells.is_missing(cell)]
    units = [
        cell for index, cell in enumerate(first) if index in numeric and (cell == "-" or not cells.is_missing(cell))
    ]
    plain = all(word.startswith(("(", "[")) or word.casefold() in ("unit", "units") for word in words)
    return bool(units) and plain and not any(cells.number(cell) is not None for cell in first)


def _is_remark(row: list[str], width: int) -> bool:
    """A footnote alone in the first cell of a wider table."""
    return width > 2 and not any(row[1:]) and (" " in row[0] or row[0].startswith(("#", "```")))
