"""Write CSV that a spreadsheet opens as it was meant."""

import csv
from collections.abc import Iterable, Sequence
from typing import TextIO


def write_csv(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

    csv.writer(file).writerows([inert(cell) for cell in row] for row in rows)
