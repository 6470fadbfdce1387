"""Look up a column or attribute of every case, such as its site, age or date."""

import re
from collections.abc import Sequence

import numpy as np

from overread.arrays import Array
from overread.cases import Case, Value
from overread.errors import WrongCall
from overread.study import Strata
from overread.tables import cells
from overread.tables.columns import column_values
from overread.tables.names import match_names, name_key

_PLACES = re.compile(
    r"(study )?(site|batch|cent(re|er)|hospital|clinic|scanner|camera|device|plate|lab)( (id|no|name))?"
)
_PEOPLE = re.compile(r"sex|gender|ethnicity|race|file|age( \(.*\)| years)?")
_PERIODS = 5
_MOST_STRATA = 12


class Facts:
    def __init__(self, cases: Sequence[Case]) -> None:
        self._cases = cases
        self.columns = _merged({tuple(case.measurements): None for case in cases})
        self._attributes = _merged({tuple(case.attributes): None for case in cases})
        self.names = list(dict.fromkeys([*self._attributes, *self.columns]))

    def __len__(self) -> int:
        return len(self._cases)

    def places(self) -> list[str]:
        """The facts that are named like a site or a batch."""
        return [name for name in self.names if _PLACES.fullmatch(name_key(name))]

    def values(self, name: str, option: str = "") -> list[Value]:
        if match_names([name], self._attributes)[0]:
            rows = column_values((case.attributes for case in self._cases), (name,))
        elif match_names([name], self.columns)[0]:
            rows = column_values((case.measurements for case in self._cases), (name,))
        elif name_key(name) == "patient" and any(case.patient for case in self._cases):
            return [case.patient for case in self._cases]
        else:
            raise WrongCall(f"The option `{option}` names {name!r}, and no case has such a column or attribute.")
        return [row[0] for row in rows]

    def strata(self, name: str, option: str = "") -> Strata:
        values = self.values(name, option)
        words = {v: cells.category(meaning) for v in set(values) if (meaning := cells.value(v)) is not None}
        levels = {level: code for code, level in enumerate(sorted(set(words.values())))}
        codes = {value: levels[word] for value, word in words.items()}
        return Strata(name, tuple(levels), np.array([codes.get(value, -1) for value in values], np.int32))

    def periods(self, name: str) -> Array:
        """Each case's period, counted in order of time. Many distinct dates make five periods of like size."""
        strata = self.strata(name, "by_period")
        times = _times(strata)
        distinct = {time: rank for rank, time in enumerate(sorted(set(times)))}
        ranks = np.array([*(distinct[time] for time in times), -1])[strata.codes]
        if len(distinct) <= 2 * _PERIODS:
            return np.asarray(ranks)
        edges = np.quantile(ranks[ranks >= 0], np.arange(1, _PERIODS) / _PERIODS)
        return np.where(ranks >= 0, np.searchsorted(edges, ranks), -1)

    def subgroups(self, also: Sequence[str | None]) -> tuple[Strata, ...]:
        """Sex, age, site and the like, by which the report breaks its figures down."""
        usual = [name for name in self.names if _PEOPLE.fullmatch(name_key(name))] + self.places()
        names = {name_key(name): name for name in (*filter(None, also), *usual)}
        found = (_banded(self.strata(name)) for name in names.values())
        return tuple(strata for strata in found if 1 < len(strata.levels) <= _MOST_STRATA)


def _merged(headers: dict[tuple[str, ...], None]) -> list[str]:
    """The names in all headers, once each however they are spelt."""
    names: list[str] = []
    for header in headers:
        names += [name for name, old in zip(header, match_names(header, names), strict=True) if not old]
    return names


def _banded(strata: Strata) -> Strata:
    """Ages in quarters of the cohort."""
    if not name_key(strata.name).startswith("age") or len(strata.levels) <= 4:
        return strata
    ages = np.array([*(cells.number(level) for level in strata.levels), None], float)[strata.codes]
    if np.isnan(ages).all():
        return strata
    edges = np.unique(np.nanquantile(ages, [0.25, 0.5, 0.75], method="lower"))
    bands = np.where(np.isnan(ages), -1, np.searchsorted(edges, ages))
    levels = tuple(f"{ages[bands == b].min():g} to {ages[bands == b].max():g}" for b in range(bands.max() + 1))
    return Strata(strata.name, levels, bands.astype(np.int32))


def _times(strata: Strata) -> list[tuple[float, ...]]:
    """A sortable time for each level: a number, a date with its year first or last, or a name with a year in it."""
    if all(cells.number(level) is not None for level in strata.levels):
        return [(cells.number(level) or 0,) for level in strata.levels]
    parts = [tuple(map(float, re.findall(r"\d+", level))) for level in strata.levels]
    named = any(re.search(r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", level) for level in strata.levels)
    if all(part and part[0] > 999 for part in parts) and not named:
        return parts
    if all(len(part) >= 3 and part[2] > 999 for part in parts) and not named:
        day_first = any(part[0] > 12 for part in parts) or all("." in level for level in strata.levels)
        if day_first != any(part[1] > 12 for part in parts):
            return [(p[2], p[1], p[0]) if day_first else (p[2], p[0], p[1]) for p in parts]
    raise WrongCall(f"As periods, the order of {strata.name!r} is unclear. Write years, or dates as 2024-01-31.")
