"""A patient's chart as a model's row: the latest valid value of each column, in the model's unit."""

import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from math import isclose
from typing import NamedTuple

from overread.cases import Case, Value
from overread.model import Model
from overread.tables.cells import as_text
from overread.tables.names import some_of
from overread_client.health_record import FHIR_ID, Mapping, Source
from overread_gateway.fhir import resources as r
from overread_gateway.fhir.analytes import analyte_of
from overread_gateway.fhir.charts import Chart
from overread_gateway.fhir.mappings import AGE_UNITS, sources_for
from overread_gateway.fhir.units import Inconvertible, as_ucum, convert
from overread_gateway.models.inputs import inputs_of
from overread_gateway.readings.batches import Entry
from overread_gateway.readings.refusals import Refused

PATIENT, ORIGIN = "fhir_patient", "fhir: "  # a case's attributes: its reference, and before each column's name

_VALID, _UNVERIFIED = ("final", "amended", "corrected"), ("preliminary", "unknown", None)
_NOT_ESTABLISHED = {"unconfirmed", "provisional", "differential", "refuted", "entered-in-error"}
_OVER = {"inactive", "remission", "resolved"}
_WITHIN = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_AGREE = 0.03  # one result, rounded in two units
_CLOCKS_APART = timedelta(hours=14)  # as far as a date with no zone can be ahead of UTC
_LONG_AGO = datetime(1, 1, 2, tzinfo=UTC)


class Found(NamedTuple):
    cell: Value
    origin: str = ""  # for a person: the value as it was given and its date, or why there is none


class Unusable(Exception):
    def __init__(self, code: str, cause: str) -> None:
        self.code, self.cause = code, cause


@dataclass(frozen=True)
class Chooser:
    """`at` is the time as of which the chart is read, and None for now."""

    chart: Chart
    at: datetime | None = None
    has_all_conditions: bool | None = None  # if that is not known, any one of them says so

    def row(self, mapping: Mapping, model: Model, about: Case) -> Entry:
        """`about` has the source, and the patient and order as the caller names them."""
        its_id, sources = self.chart.patient.id, sources_for(mapping, model.summary.columns)
        identifiers = (each.value for each in self.chart.patient.identifier if each.value)
        cells: dict[str, Value] = dict.fromkeys(model.summary.columns or ())
        attributes: dict[str, Value] = {PATIENT: f"Patient/{its_id}"} if re.fullmatch(FHIR_ID, its_id or "") else {}
        patient = about.patient or its_id or next(identifiers, None)
        case = replace(about, patient=patient, measurements=cells, attributes=attributes)
        medians = {column.name: column.median for column in inputs_of(model).columns}
        for name, source in sources.items():
            try:
                cells[name], origin = self._find(source, source.max_age_days or mapping.max_age_days, medians[name])
            except Unusable as error:
                return Refused(case, error.code, f"{name} {error.cause}")
            attributes |= {ORIGIN + name: origin} if origin else {}
        if lacking := [name for name, source in sources.items() if source.required and cells[name] is None]:
            return Refused(case, "missing-value", f"there is no valid {some_of(lacking)}, which the mapping requires.")
        if all(cell is None for cell in cells.values()):
            return Refused(case, "missing-value", "there is no valid value of any column that is mapped.")
        return case

    def _find(self, source: Source, max_age_days: float | None, median: float | None) -> Found:
        if source.kind == "observations":
            return self._observed(source, max_age_days, median)
        cell = self._of_patient(source)
        return Found(cell, "" if cell is None else as_text(cell))

    def _of_patient(self, source: Source) -> Value:
        patient = self.chart.patient
        match source.kind:
            case "age":
                return self._age(source.unit or "a")
            case "gender" if source.values:
                return _coded(source, [r.Coding(code=patient.gender)])
            case "gender":
                return None if patient.gender == "unknown" else patient.gender
            case "extensions":
                return _coded(source, [coding for each in patient.extension for coding in each.codings])
        return self._condition(source)

    def _age(self, unit: str) -> float | None:
        """In completed units, as a person gives it."""
        born, now = self.chart.patient.birth_date, self.at or datetime.now(UTC)
        day = min(now, self.chart.patient.deceased_date_time or now).date()
        if born is None:
            return None
        if born > day + timedelta(1):
            raise Unusable("not-born", "cannot be told: the date of birth is later than the time of reading.")
        months = max(12 * (day.year - born.year) + day.month - born.month - (day.day < born.day), 0)
        return float({"a": months // 12, "mo": months}.get(unit, max((day - born).days, 0) // AGE_UNITS[unit]))

    def _condition(self, source: Source) -> Value:
        every, now = self.chart.conditions(), self.at or datetime.now(UTC)

        def holds(resource: r.Json) -> bool:
            each = r.parsed(r.Condition, resource, resource)
            since, until = each.onset_date_time or each.recorded_date, each.abatement_date_time
            is_over = until <= now if until else bool(_OVER & set(each.clinical_status.codes))
            is_doubtful = each.modifier_extension or _NOT_ESTABLISHED & set(each.verification_status.codes)
            return not (is_over or is_doubtful or self._is_ahead(since))

        current = [code for code, resource in every if _coded(source, code.coding) and holds(resource)]
        found = _coded(source, [coding for code in current for coding in code.coding])
        is_whole = bool(every) if self.has_all_conditions is None else self.has_all_conditions
        return found or (source.otherwise if is_whole else None)

    def _is_ahead(self, when: datetime | None) -> bool:
        return when is not None and when > (self.at or datetime.now(UTC) + _CLOCKS_APART)

    def _observed(self, source: Source, max_age_days: float | None, median: float | None) -> Found:
        oldest = (self.at or datetime.now(UTC)) - timedelta(max_age_days) if max_age_days else _LONG_AGO
        every = [
            _Seen(observation, result, code)
            for observation, result, code in self.chart.results(source.loinc)
            if observation.status in (*_VALID, *_UNVERIFIED) and not self._is_ahead(observation.when)
            if not (observation.focus or observation.modifier_extension)
            if not (result.modifier_extension or result.data_absent_reason)
        ]
        recent = sorted((each for each in every if each.rank[0] >= oldest), key=lambda each: each.rank, reverse=True)
        if every and not recent:
            return Found(None, f"none in the last {max_age_days:g} days")
        valid = [each for each in recent if each.observation.status in _VALID]
        cell, origin = _latest_code(source, valid) if source.values else _latest_number(source, valid, median)
        if recent and recent[0].rank[0] > (valid[0].rank[0] if valid else _LONG_AGO):
            origin = _passing_over(origin, f"{recent[0]}, which is not final")
        return Found(cell, origin)


@dataclass(frozen=True)
class _Seen:
    observation: r.Observation
    result: r.Result
    code: str

    @property
    def rank(self) -> tuple[datetime, bool, datetime]:
        """Of results for one moment, a correction counts, and then the one issued last."""
        its = self.observation
        return its.when or _LONG_AGO, its.status != "final", its.issued or _LONG_AGO

    @property
    def quantity(self) -> r.Quantity:
        return self.result.value_quantity or r.Quantity.model_construct(value=self.result.value_integer)

    @property
    def codings(self) -> list[r.Coding]:
        if self.result.value_codeable_concept:
            return self.result.value_codeable_concept.coding
        plain = (
            self.result.value_string if self.result.value_boolean is None else str(self.result.value_boolean).lower()
        )
        plain = plain or (None if self.quantity.value is None else f"{float(self.quantity.value):g}")
        return [r.Coding.model_construct(code=plain.strip()[:100])] if plain else []

    def __str__(self) -> str:
        its, when = self.quantity, self.observation.when
        if its.value is None:
            shown = ", ".join(repr((each.code or "")[:40]) for each in self.codings[:3]) or "no number"
        else:
            shown = f"{(its.comparator or '')[:2]}{float(its.value):.4g} {(its.ucum or '')[:40]}".strip()
        return f"{shown} on {when.date()}" if when else f"{shown}, undated"

    def number(self, source: Source) -> float:
        its, wanted = self.quantity, source.unit or "1"
        into = analyte_of(*source.loinc)
        into = replace(into, molar_mass=source.molar_mass or into.molar_mass)
        of = analyte_of(self.code)
        of = of if of.molar_mass and of.names != into.names else into
        try:
            if its.ucum is None and as_ucum(wanted) != "1":
                raise Inconvertible("it has no unit")
            return convert(float(its.value or 0), its.ucum or "1", wanted, of, into)
        except Inconvertible as error:
            raise Unusable("wrong-unit", f"is {self}, which cannot be converted to {wanted}: {error}.") from None


def _coded(source: Source, codings: Iterable[r.Coding]) -> str | None:
    """The cell of the first of `values` that is among the codes."""
    written = [text for each in codings if each.code for text in (each.code, f"{each.system}|{each.code}")]
    for code, cell in source.values.items():
        if any(text.startswith(code[:-1]) for text in written) if code.endswith("*") else code in written:
            return cell
    return None


def _passing_over(origin: str, later: str) -> str:
    return f"{origin}; passed over {later}".removeprefix("; ")


def _latest_code(source: Source, recent: Sequence[_Seen]) -> Found:
    """An answer that is not mapped is a gap, since an older one is out of date."""
    if not (answered := [each for each in recent if each.codings]):
        return Found(None)
    cell, *others = (_coded(source, each.codings) for each in answered if each.rank == answered[0].rank)
    if any(other != cell for other in others):
        return Found(None, f"{answered[0]}, and another result of that moment differs")
    return Found(cell, f"{cell}, from {answered[0]}" if cell else f"{answered[0]}, which is not mapped")


def _latest_number(source: Source, recent: Sequence[_Seen], median: float | None) -> Found:
    """A result such as `>500` is no value. An older one, or a gap, stands in only if the bound allows that."""
    numbers = [each for each in recent if each.quantity.value is not None]
    exact = [each for each in numbers if source.use_bounds or not each.quantity.comparator]
    number, origin = None, ""
    if exact:
        tied = sorted(((each.number(source), str(each)) for each in exact if each.rank == exact[0].rank), reverse=True)
        number, origin = max(tied, key=lambda each: abs(each[0] - (median or 0)))  # so that nothing abnormal is hidden
        if not all(isclose(other, number, rel_tol=_AGREE) for other, _ in tied):
            origin += ", the least typical result for that moment"
    if numbers and numbers[0] not in exact[:1]:
        within, stand_in = _WITHIN.get(numbers[0].quantity.comparator or ""), median if number is None else number
        if stand_in is not None and not (within and within(stand_in, numbers[0].number(source))):
            cause = f"is {numbers[0]}, which is only a bound, and rules out what could stand in for it."
            raise Unusable("only-a-bound", f"{cause} The mapping's `use_bounds` takes a bound as the value.")
    if recent and recent[0] not in exact[:1]:
        origin = _passing_over(origin, str(recent[0]))
    return Found(number, origin)
