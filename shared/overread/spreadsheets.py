"""Write CSV that a spreadsheet opens as it was meant."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from numbers import Integral, Real
from typing import TextIO

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff1d\uff0b\uff0d\uff20]")  # some locales also run the full-width signs


def write_csv(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    csv.writer(file).writerows([inert(cell) for cell in row] for row in rows)


def measured_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """A table of measurements, to five digits. What is not finite is left empty."""

    def cell(value: object) -> object:
        if isinstance(value, float) or (isinstance(value, Real) and not isinstance(value, Integral)):
            return float(f"{value:.5g}") if math.isfinite(value) else None
        return value

    text = io.StringIO()
    write_csv(text, chain([header], ([cell(value) for value in row] for row in rows)))
    return text.getvalue().encode()
