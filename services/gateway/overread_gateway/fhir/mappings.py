"""A model's mapping to the health record. It belongs to the name, so every version has it."""

from contextlib import suppress

from sqlalchemy import Connection, delete, insert, select

from overread.errors import WrongCall
from overread.model import Model
from overread.tables import cells
from overread.tables.names import match_names, some_of, split_unit
from overread_client.health_record import Mapping, Source
from overread_gateway.fhir.analytes import Analyte, analyte_of
from overread_gateway.fhir.resources import LOINC
from overread_gateway.fhir.units import Inconvertible, check_unit, convert
from overread_runtime.record.database import NotFound
from overread_runtime.record.schema import fhir_mappings, model_names

AGE_UNITS = {"a": 365.25, "mo": 30.4375, "wk": 7, "d": 1}  # in days


def mapping_of(db: Connection, model: str) -> Mapping | None:
    """`model` is a name, or `name@2`."""
    stored = db.scalar(select(fhir_mappings.c.mapping).where(fhir_mappings.c.name == model.partition("@")[0]))
    return None if stored is None else Mapping.model_validate(stored)


def find_mapping(db: Connection, model: str) -> Mapping:
    if mapping := mapping_of(db, model):
        return mapping
    raise NotFound(f"The model {model!r} has no mapping to FHIR. `overread fhir suggest` drafts one.")


def store(db: Connection, model: str, mapping: Mapping | None) -> None:
    name = model.partition("@")[0]
    db.execute(select(model_names).where(model_names.c.name == name).with_for_update(key_share=True))
    db.execute(delete(fhir_mappings).where(fhir_mappings.c.name == name))
    if mapping:
        db.execute(insert(fhir_mappings).values(name=name, mapping=mapping.model_dump(exclude_defaults=True)))


def sources_for(mapping: Mapping, columns: list[str] | None) -> dict[str, Source]:
    """By a version's columns. One that was renamed may have another unit, so only the same name counts."""
    return {name: source for name in columns or () if (source := mapping.columns.get(name))}


def fitted(mapping: Mapping, model: Model) -> Mapping:
    """With all of the model's columns as it spells them, and each test's code in the other kind of unit."""
    names = list(model.columns.names) if model.columns else []
    levels = dict(zip(names, model.columns.categories, strict=True)) if model.columns else {}
    columns: dict[str, Source | None] = dict.fromkeys(names)
    for (given, source), name in zip(mapping.columns.items(), match_names(mapping.columns, names), strict=True):
        if name is None:
            raise WrongCall(f"The model has no column {given!r}. It has {some_of(names, 40) or 'none'}.")
        if columns[name]:
            raise WrongCall(f"The column {name!r} is mapped twice.")
        try:
            columns[name] = source and _fitted(source, name, levels[name])
        except ValueError as error:
            raise WrongCall(f"Column {name!r}: {error}.") from None
    if odd := [label for label in mapping.outcomes if label not in model.summary.classes]:
        raise WrongCall(f"The model has no class {odd[0]!r}. It has {some_of(model.summary.classes)}.")
    return mapping.model_copy(update={"columns": columns})


def _fitted(source: Source, name: str, levels: tuple[str, ...] | None) -> Source:
    _check_cells(source, levels)
    if source.kind == "age" and (source.unit or "a") not in AGE_UNITS:
        raise ValueError(f"the unit of an age is one of {some_of(list(AGE_UNITS))}")
    if source.unit:
        _check_unit(source.unit, split_unit(name)[1])
    codes = [checked_code(code) for code in source.loinc]
    twins = [twin for code in codes for test in analyte_of(code).tests if code in test for twin in test]
    panels = [*map(checked_code, source.panels), *analyte_of(*codes).panels]
    return source.model_copy(
        update={"loinc": list(dict.fromkeys(codes + twins)), "panels": list(dict.fromkeys(panels))}
    )


def _check_cells(source: Source, levels: tuple[str, ...] | None) -> None:
    if source.kind == "observations" and not (source.unit or source.values):
        raise ValueError("give its `unit` (`1` for a plain number), or `values` for a coded result")
    if levels and (source.unit or source.kind == "age"):
        raise ValueError(f"it holds the categories {some_of(levels)}, and no quantity")
    if source.kind == "gender" and not source.values and not {"male", "female", "m", "f"} & set(levels or ()):
        raise ValueError('give `values`, such as {"male": 1, "female": 0}')
    for cell in filter(None, (*source.values.values(), source.otherwise)):
        if levels and cells.category(cell) not in levels:
            raise ValueError(f"{cell!r} is none of its categories, {some_of(levels)}")
        if not levels and not isinstance(cells.value(cell), float):
            raise ValueError(f"it holds numbers, and {cell!r} is none")


def _check_unit(unit: str, in_name: str | None) -> None:
    check_unit(unit)
    factor, any_substance = 1.0, Analyte(molar_mass=2.0)
    with suppress(Inconvertible):  # then the brackets in its name hold something else
        factor = convert(1, in_name or unit, unit, any_substance, any_substance)
    if factor != 1:
        raise ValueError(f"its name says that the model has it in {in_name}, not in {unit}")


def checked_code(given: str) -> str:
    """A LOINC code ends in a check digit (Luhn's), which catches most slips of the finger."""
    code = given.removeprefix(f"{LOINC}|")
    if "|" in code:
        return code
    number, _, digit = code.partition("-")
    if not (number.isdecimal() and digit.isdecimal() and len(digit) == 1):
        raise ValueError(f"{code!r} is no LOINC code. Write any other as system|code")
    doubled = (sum(divmod(int(each) * (1 + place % 2), 10)) for place, each in enumerate(reversed(number + digit)))
    if sum(doubled) % 10:
        raise ValueError(f"{code!r} is no LOINC code: its check digit is wrong")
    return code
