"""Common tests, from analytes.csv.

Codes joined by `=` are one test by mass and by amount. `typical` is a rough adult value, which only tells units apart.
The molar mass is that of what is weighed: N2 for urea nitrogen, P for phosphate, triolein for triglycerides, and one
subunit for haemoglobin.
"""

import csv
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class Analyte:
    names: tuple[str, ...] = ()
    tests: tuple[tuple[str, ...], ...] = ()
    typical: tuple[tuple[str, float], ...] = ()
    molar_mass: float | None = None
    charge: int | None = None
    panels: tuple[str, ...] = ()

    @property
    def codes(self) -> list[str]:
        return [code for test in self.tests for code in test]


@cache
def analytes() -> list[Analyte]:
    return [
        Analyte(
            tuple(row["names"].split(";")),
            tuple(tuple(test.split("=")) for test in row["codes"].split()),
            tuple((unit, float(value)) for unit, value in (each.split("=") for each in row["typical"].split())),
            float(row["molar_mass"] or 0) or None,
            int(row["charge"] or 0) or None,
            tuple(row["panels"].split()),
        )
        for row in csv.DictReader(files("overread_gateway.fhir").joinpath("analytes.csv").read_text().splitlines())
    ]


def analyte_of(*codes: str) -> Analyte:
    """That of the first code that is known, or one of which nothing is known."""
    return next((each for code in codes for each in analytes() if code in each.codes), Analyte())
