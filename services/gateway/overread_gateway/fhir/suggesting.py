"""Draft a mapping from a model's columns: the code from the name, and the unit from the name or the cohort's median."""

import math
from typing import Any

from overread.model import Model
from overread.tables.names import name_key
from overread_client.health_record import Mapping, Source
from overread_client.schemas import Input
from overread_gateway.fhir.analytes import Analyte, analytes
from overread_gateway.fhir.mappings import AGE_UNITS
from overread_gateway.fhir.units import Inconvertible, as_ucum, check_unit
from overread_gateway.models.inputs import inputs_of

_NEAR = math.log(1.6)  # a median further than this from a typical value says nothing of its unit
_SMOKING_STATUS = "72166-2"
# SNOMED CT, LOINC's answers and ICD-10, by the names that a category may have.
_SMOKING = {
    "never": "266919005 LA18978-9",
    "former ex": "8517006 LA15920-4",
    "current": "449868002 428041000124106 77176002 428071000124103 428061000124105 LA18976-3 LA18977-1",
}
_DIABETES = {
    "yes 1": "73211009 44054006 46635009 E10* E11* E13* E14*",
    "borderline prediabetes": "15777000 714628002 R73.03",
}


def suggest(model: Model) -> Mapping:
    return Mapping(columns={column.name: _source(column) for column in inputs_of(model).columns})


def _source(column: Input) -> Source | None:
    name, levels = name_key(column.title), column.categories or []
    given: dict[str, Any] | None = None
    if name == "age" and not levels and (unit := as_ucum(column.unit or "a")) in AGE_UNITS:
        given = {"from": "age", "unit": unit}
    elif name in ("sex", "gender") and {"male", "female", "m", "f"} & set(levels):
        given = {"from": "gender"}
    elif name in ("smoking", "smoking status", "smoker") and (values := _values(_SMOKING, levels)):
        given = {"loinc": _SMOKING_STATUS, "values": values}
    elif name == "diabetes" and "no" in levels and (values := _values(_DIABETES, levels)):
        given = {"from": "conditions", "values": values, "otherwise": "no"}
    elif analyte := None if levels else next((each for each in analytes() if name in each.names), None):
        given = {"loinc": analyte.codes, "unit": _unit(column, analyte)}
    return Source.model_validate(given) if given else None


def _values(known: dict[str, str], levels: list[str]) -> dict[str, str]:
    present = {name: codes for names, codes in known.items() for name in names.split() if name in levels}
    return {code: name for name, codes in present.items() for code in codes.split()}


def _unit(column: Input, analyte: Analyte) -> str | None:
    """None if it cannot be told, and then the mapping is refused until somebody gives it."""
    if column.unit:
        try:
            check_unit(column.unit)
        except Inconvertible:
            return None
        return code if (code := as_ucum(column.unit)).isascii() else None
    median = max(column.median or 0, 1e-30)
    near = [unit for unit, typical in analyte.typical if abs(math.log(median / typical)) < _NEAR]
    return near[0] if len(near) == 1 else None
