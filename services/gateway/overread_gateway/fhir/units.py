"""Convert between UCUM units, or refuse. Pint does the arithmetic, and is kept from what only seems right."""

import re
import threading
import unicodedata
from functools import cache, lru_cache
from typing import Any

from overread_gateway.fhir.analytes import Analyte

# How people write units, where that is not UCUM.
_SPELLINGS = (
    (r"\s+", ""), ("μ", "u"), (r"\bmc(?=g|mol|L)", "u"), (r"(?<=[a-z])\^(?=\d)", ""), (r"(?i)\bmeq", "meq"),
    (r"^[x*\xd7]?10[\^eE*](\d+)", r"10*\1"), (r"^(K|[Tt]hou|1000(cells)?)/", "10*3/"), (r"^cells/", "/"),
    (r"\[[iI]U\]|(?<!\[)IU", "U"), (r"(?i)^mmHg$", "mm[Hg]"), (r"^°?C$", "Cel"), (r"^°?F$", "[degF]"),
    (r"^lbs?$", "[lb_av]"), (r"^in$", "[in_i]"), (r"^(years?|yr?s?)$", "a"), (r"^(bpm|beats/min(ute)?)$", "/min"),
    (r"/1\.73m2$", ""), (r"(?<=/)([dmun]?)l\b", r"\1L"), (r"\{[^{}]*\}", "{}"), (r"(?<=/)\{\}|^\{\}$", "1"),
    (r"\{\}|/1$", ""),
)  # fmt: skip
# Pint takes any other unit in brackets, such as a high-power field, for the number 1.
_CUSTOMARY = {"[Hg]", "[H2O]", "[degF]", "[in_i]", "[ft_i]", "[lb_av]", "[oz_av]", "[stone_av]", "[ppm]", "[ppb]"}
_HUGE_POWER = re.compile(r"[A-Za-z*^\])][+-]?\d{3}")
# The master equation between HbA1c in mmol/mol (IFCC) and in % (NGSP).
_NGSP_SLOPE, _NGSP_INTERCEPT = 0.09148, 2.152
_DIGITS = 10

_one_thread = threading.Lock()


class Inconvertible(ValueError):
    pass


def as_ucum(unit: str) -> str:
    """Without annotations, which UCUM gives no meaning."""
    unit = unicodedata.normalize("NFKC", re.sub("10([⁰¹²³⁴-⁹])", r"10^\1", unit[:100]))
    for written, code in _SPELLINGS:
        unit = re.sub(written, code, unit)
    return unit or "1"


@cache
def _registry() -> Any:
    from ucumvert import PintUcumRegistry  # half a second and 40 MB, so only once two units differ

    return PintUcumRegistry()


@lru_cache(maxsize=1024)
def _parsed(code: str) -> Any:
    try:
        if _HUGE_POWER.search(code):
            raise OverflowError
        parsed = _registry().from_ucum(code)
        parsed.to_base_units()
    except Exception as error:  # of lark, pint or ucumvert
        raise Inconvertible(f"{code!r} is no UCUM unit that can be converted") from error
    return parsed


def convert(value: float, given: str, wanted: str, of: Analyte, into: Analyte) -> float:
    """`of` is what was measured and `into` what the column holds. They may differ, as urea and its nitrogen do."""
    given, wanted = as_ucum(given), as_ucum(wanted)
    if given == wanted and of.molar_mass == into.molar_mass:
        return value
    if "hba1c" in into.names and {given, wanted} == {"%", "mmol/mol"}:
        to_percent = wanted == "%"
        return round(
            value * _NGSP_SLOPE + _NGSP_INTERCEPT if to_percent else (value - _NGSP_INTERCEPT) / _NGSP_SLOPE, 3
        )
    with _one_thread:
        try:
            return float(f"{_converted(value, given, wanted, of, into):.{_DIGITS}g}")
        except (TypeError, ArithmeticError) as error:  # pint's errors of dimension and offset are TypeErrors
            raise Inconvertible("they measure different things") from error


def _converted(value: float, given: str, wanted: str, of: Analyte, into: Analyte) -> float:
    units, source, target = _registry(), _parsed(given), _parsed(wanted)
    arbitrary = [sorted(set(re.findall(r"\[[^]]*\]", code)) - _CUSTOMARY) for code in (given, wanted)]
    is_molar_share = target.dimensionless and ("mol" in given) != ("mol" in wanted)
    if arbitrary[0] != arbitrary[1] or (is_molar_share and source.dimensionless):
        raise Inconvertible("they measure different things")
    if equivalents := ("eq" in wanted) - ("eq" in given):
        if not into.charge:
            raise Inconvertible("the ion's charge is not known")
        value *= float(into.charge) ** equivalents
    amount = units.Quantity(value * source.magnitude, source.units)
    has_mass, wants_mass = (each.dimensionality.get("[mass]") == 1 for each in (source, target))
    if has_mass != wants_mass or of.molar_mass != into.molar_mass:
        if not (of.molar_mass and into.molar_mass):
            is_molar = any(each.dimensionality.get("[substance]") for each in (source, target))
            raise Inconvertible("the mapping has no `molar_mass`" if is_molar else "they measure different things")
        amount = amount / units.Quantity(of.molar_mass, "g/mol") if has_mass else amount
        amount = amount * units.Quantity(into.molar_mass, "g/mol") if wants_mass else amount
    return float(amount.to(target.units).magnitude / target.magnitude)


def check_unit(unit: str) -> None:
    if "[" not in (code := as_ucum(unit)):  # what pint lacks, such as [pH], still equals itself
        with _one_thread:
            _parsed(code)
