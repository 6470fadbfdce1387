"""A file's cells as text, before anything is known of headers or types."""

import csv
import io
import json
import re
import subprocess
import sys
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath

from charset_normalizer import from_bytes

from overread.cases import File
from overread.errors import Rejected
from overread.tables import workbooks
from overread.tables.cells import as_text

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".tab", *WORKBOOKS)  # in a folder, a .txt is more often a note than a table
MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 5_000_000, 100_000, 50_000_000

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_UNPACKED_BYTES = 2 * 2**30
_MOST_PARTS, _READING_S = 100_000, 300
_ROWS_TO_SNIFF = 60


@dataclass(frozen=True)
class Grid:
    """`delimiter` is None for a workbook, whose numbers need no decimal mark."""

    rows: Iterator[list[str]]
    delimiter: str | None
    ends_in_a_cell: bool = False  # with no line break after it


def read_grid(file: File) -> Grid:
    data = file.read()
    return _workbook(file.name, data) if data.startswith((_ZIP, _OLE)) else _delimited(file.name, data)


def _not_a_table(name: str) -> Rejected:
    if PurePath(name).suffix.lower() in WORKBOOKS:
        return Rejected(name, "damaged-file", "the workbook is cut off, damaged or protected. Save it again.")
    return Rejected(name, "wrong-kind-of-file", "this is not a table. Give a CSV, TSV or Excel file.")


def too_large(name: str) -> Rejected:
    limits = f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
    return Rejected(name, "too-large", f"the table has more than {limits}. Split it, or clear any stray cell.")


def _workbook(name: str, data: bytes) -> Grid:
    """The visible sheet that holds the table; cover sheets and notes are far smaller."""
    try:
        if data.startswith(_ZIP):
            if data.count(b"PK\x01\x02") > _MOST_PARTS:
                raise too_large(name)
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(member.file_size for member in archive.infolist()) > _UNPACKED_BYTES:
                    raise too_large(name)
        command = [sys.executable, "-P", workbooks.__file__, str(MAX_CELLS)]
        read = subprocess.run(command, input=data, capture_output=True, timeout=_READING_S, check=False)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise _not_a_table(name) from error
    except subprocess.TimeoutExpired as error:
        raise too_large(name) from error
    if read.returncode:
        raise _not_a_table(name) if read.returncode == workbooks.UNREADABLE else too_large(name)
    lines = map(json.loads, io.BytesIO(read.stdout))
    if not (sheets := next(lines)):
        return Grid(iter(()), None)
    (first, height, width), *others = sheets
    if height * width > MAX_CELLS:
        raise too_large(name)
    for other, its_height, its_width in others:
        if its_width >= max(3, width / 2) and its_height > 1:
            cause = f"the sheets {first!r} and {other!r} both hold a table. Save each on its own."
            raise Rejected(name, "several-tables", cause)
    return Grid(([as_text(cell) for cell in row] for row in lines), None)


def _delimited(name: str, data: bytes) -> Grid:
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_ROWS + _ROWS_TO_SNIFF:
        raise too_large(name)
    readings = from_bytes(data, cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"], threshold=1.0)
    if (decoded := readings.best()) and decoded.encoding == "cp1252":  # which is never valid UTF-8 by chance
        decoded = next((each for each in readings if each.encoding == "utf_8"), decoded)
    text = str(decoded).removeprefix("\ufeff").rstrip("\x1a\0")
    if decoded is None or re.search(r"(?s)[\0-\x08].*[\0-\x08]|^%PDF|^\s*(<[!?a-z]|[\[{]\s*[{\"])", text[:4096]):
        raise _not_a_table(name)

    content = text.encode()

    def lines(delimiter: str) -> Iterator[str]:
        for line in io.TextIOWrapper(io.BytesIO(content), "utf-8", newline=""):
            if len(line) >= MAX_COLUMNS and line.count(delimiter) >= MAX_COLUMNS:
                raise too_large(name)
            yield line

    def rows(delimiter: str) -> Iterator[list[str]]:
        row: list[str] = []
        try:
            for row in csv.reader(lines(delimiter), delimiter=delimiter, skipinitialspace=True):
                yield list(map(str.strip, row))
            if row and "\n" in row[-1].strip() and not content.rstrip().endswith(b'"'):
                raise csv.Error("the last cell swallowed the rest of the file")
        except csv.Error as error:
            raise Rejected(name, "damaged-file", "a quotation mark is never closed. Save it again.") from error

    def regularity(delimiter: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(Rejected):  # the wrong delimiter can leave a quotation open
            widths.update(len(row) for row in islice(rows(delimiter), _ROWS_TO_SNIFF) if len(row) > 1)
        return max(widths.values(), default=0)

    delimiter = max("\t;|,", key=regularity)  # a tie is not the comma's: it may be the decimal mark
    delimiter = delimiter if regularity(delimiter) else ","
    if text.count(delimiter) + text.count("\n") > MAX_CELLS:
        raise too_large(name)
    return Grid(rows(delimiter), delimiter, not text.endswith(("\n", "\r")))
