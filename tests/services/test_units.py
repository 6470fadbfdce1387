"""Expected values are the conversion factors that laboratories publish."""

import pytest

from overread_gateway.fhir.analytes import Analyte, analyte_of, analytes
from overread_gateway.fhir.mappings import checked_code
from overread_gateway.fhir.units import Inconvertible, convert


@pytest.mark.parametrize(
    ("code", "value", "given", "wanted", "expected"),
    [
        ("2345-7", 5.55, "mmol/L", "mg/dL", 100),
        ("2345-7", 100, "mg/dl", "mmol/l", 5.55),
        ("2345-7", 1, "g/L", "mg/dL", 100),
        ("2160-0", 88.4, "µmol/L", "mg/dL", 1),
        ("3094-0", 3.57, "mmol/L", "mg/dL", 10),
        ("2093-3", 1, "mmol/L", "mg/dL", 38.67),
        ("2571-8", 1, "mmol/L", "mg/dL", 88.57),
        ("1975-2", 17.1, "umol/L", "mg/dL", 1),
        ("17861-6", 5, "mEq/L", "mmol/L", 2.5),
        ("17861-6", 10, "mg/dL", "meq/L", 4.99),
        ("2823-3", 4, "meq/L", "mmol/L", 4),
        ("4548-4", 48, "mmol/mol", "%", 6.54),
        ("4548-4", 7, "%", "mmol/mol", 53),
        ("6690-2", 7200, "{cells}/uL", "10*3/uL", 7.2),
        ("6690-2", 7.2, "\xd710⁹/L", "K/uL", 7.2),
        ("6768-6", 1, "ukat/L", "U/L", 60),
        ("6768-6", 80, "[IU]/L", "U/L", 80),
        ("8480-6", 16, "kPa", "mmHg", 120),
        ("8310-5", 98.6, "[degF]", "Cel", 37),
        ("29463-7", 220, "lbs", "kg", 99.8),
        ("39156-5", 27, "kg/m²", "kg/m^2", 27),
        ("", 60, "mL/min/{1.73_m2}", "mL/min/1.73m2", 60),
        ("", 0.45, "L/L", "%", 45),
        ("", 3, "{score}", "1", 3),
    ],
)
def test_a_value_is_converted(code, value, given, wanted, expected):
    assert convert(value, given, wanted, *[analyte_of(code)] * 2) == pytest.approx(expected, rel=1e-3)


def test_urea_is_converted_to_its_nitrogen():
    urea, nitrogen = analyte_of("3091-6"), analyte_of("3094-0")
    assert convert(21.43, "mg/dL", "mg/dL", urea, nitrogen) == pytest.approx(10, rel=1e-3)
    assert convert(3.57, "mmol/L", "mg/dL", urea, nitrogen) == pytest.approx(10, rel=1e-3)


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("mmol/L", "mg/dL"), ("meq/L", "mmol/L"), ("mmol/mol", "%"), ("[IU]/L", "/uL"), ("/[HPF]", "1"), ("kg", "cm"),
        ("G/L", "g/L"), ("furlongs", "cm"), ("10*999999999/L", "/L"), ("((((", "1"), ("Cel/s", "Cel"), ("0", "0/L"),
    ],
)  # fmt: skip
def test_what_only_seems_convertible_is_refused(given, wanted):
    with pytest.raises(Inconvertible):
        convert(1, given, wanted, Analyte(), Analyte())


def test_each_built_in_test_has_real_codes_and_typical_values_that_agree():
    for analyte in analytes():
        assert [checked_code(code) for code in (*analyte.codes, *analyte.panels)]
        (first, value), *others = analyte.typical
        for unit, typical in others:
            assert convert(value, first, unit, analyte, analyte) == pytest.approx(typical, rel=0.05), analyte.names
