import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from overread import File, Rejected
from overread.tables import cells
from overread.tables.names import match_names
from overread.tables.rows import labelled_rows, rows_to_read

CLEAN = "id,größe,glucose,label\nA1,1.75,1250,ill\nA2,1.6,,well\nA3,1.82,98.5,well\n"
EXPECTED = [
    ("A1", {"größe": 1.75, "glucose": 1250}, "ill"),
    ("A2", {"größe": 1.6, "glucose": None}, "well"),
    ("A3", {"größe": 1.82, "glucose": 98.5}, "well"),
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


ROWS = [["id", "größe", "glucose", "label"], *([source, *row.values(), label] for source, row, label in EXPECTED)]
SAVED = {
    "clean": CLEAN.encode(),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "byte order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "German Excel": GERMAN.encode("cp1252"),
    "German thousands": GERMAN.replace("1250", "1.250").encode(),
    "English thousands": CLEAN.replace("1250", '"1,250"').encode(),
    "sep line": f"sep=;\n{GERMAN}".encode(),
    "title and empty rows": f"Lab export,,,\nPrinted,2026-01-03,,\n,,,\n{CLEAN}\n,,,\n".encode(),
    "totals and an error cell": f"{CLEAN}Total,5.17,1348.5,\n".replace(",,", ",#DIV/0!,").encode(),
    "footnote": f"{CLEAN}\nEnd of report\n".encode(),
    "spaces and capitals": CLEAN.replace(",", " , ").replace("label", "LABEL").encode(),
    "question mark": CLEAN.replace(",,", ",?,").encode(),
    "index column": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())).encode(),
    "workbook": workbook(data=ROWS),
    "workbook with a cover and a title": workbook(cover=[["Read me"]], data=[["Lab export"], [], *ROWS]),
}


def entries(content, name="labs.csv"):
    return labelled_rows(File(name, content)).entries


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(content):
    assert [(case.source, case.measurements, case.label) for case in entries(content)] == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("labs.csv", b"", "is empty"),
        ("labs.csv", b"a,b,label\n", "no rows"),
        ("labs.csv", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a table"),
        ("labs.csv", b"<!doctype html><p>a,b</p>", "not a table"),
        ("labs.xlsx", workbook(data=ROWS)[:900], "cut off"),
        ("labs.xlsx", workbook(one=ROWS, two=ROWS), "both hold a table"),
        ("labs.csv", b"a,b\n1,2\n", "no column 'label'"),
        ("labs.csv", b"a,A,label\n1,2,x\n", "two columns"),
        ("labs.csv", b"1,2,ill\n3,4,well\n", "first row holds values"),
        ("labs.csv", b"a;label\n1,234;x\n2,500;y\n", "could mean 1.234 or 1234"),
        ("labs.csv", b'a,b,label\n1,"2,x\n3,4,y\n5,6,x\n', "quotation mark"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(name, content, cause):
    with pytest.raises(Rejected, match=f"^{name}: .*{cause}"):
        entries(content, name)


@pytest.mark.parametrize("lost", [3, 9])
def test_a_cut_off_row_is_rejected_and_the_others_are_kept(lost):
    *whole, cut = entries(CLEAN[:-lost].encode())
    assert [case.source for case in whole] == ["A1", "A2"]
    assert (cut.source, "cut off" in str(cut)) == ("A3", True)


@pytest.mark.parametrize(
    ("closing", "kept"),
    [
        ("total,55,well", ["total"]),
        ("Average,55,", ["Average"]),
        ("total,55,well\nnone,40,ill", ["total", "none"]),
        ("Total,131,2\nMean,65.5,", []),
        ("total,65,ill\nSum,131,", ["total"]),
    ],
)
def test_total_as_a_category_is_told_from_a_row_of_totals(closing, kept):
    rows = entries(f"resection,age,label\nnone,61,ill\npartial,70,well\n{closing}\n".encode())
    assert [case.measurements["resection"] for case in rows] == ["none", "partial", *kept]


@pytest.mark.parametrize(("other", "minus"), [("+", "-"), ("++", "-"), ("2+", "-"), ("ill", None), ("+1", None)])
def test_a_minus_is_a_label_only_beside_a_plus(other, minus):
    assert [case.label for case in entries(f"age,label\n61,{other}\n70,-\n".encode())] == [other, minus]


def test_a_lone_sign_in_utf_8_is_not_taken_for_windows_text():
    content = "id,age,base excess,smoker,label\nP-1001,61,24.1,yes,ill\nP-1002,55,\u22120.5,no,well\n".encode()
    assert entries(content)[1].measurements["base excess"] == -0.5


def test_a_row_of_units_joins_the_header():
    first, *_ = entries(CLEAN.replace("\n", "\n,m,(mg/dL),\n", 1).encode())
    assert first.measurements == {"größe (m)": 1.75, "glucose (mg/dL)": 1250}


def test_ids_stay_as_typed_and_rows_without_one_count_from_one():
    assert [case.source for case in rows_to_read(File("t", b"no,a\n007,1\n,2\n"), "no")] == ["007", "2"]


@pytest.mark.parametrize(
    ("text", "value"), [("<5", 5), ("1e-3", 0.001), ("\u22122", -2), ("12 %", 12), ("N/A", None), ("inf", "inf")]
)
def test_cells(text, value):
    assert cells.value(text) == value


def test_names_match_across_spellings_but_not_across_units():
    wanted = ["mean radius", "glucose", "urea (mg/dL)", "area"]
    present = ["Mean_Radius", "Glucose [mg/dL]", "urea (mmol/L)", "area (mean)", "area (worst)"]
    assert match_names(wanted, present) == ["Mean_Radius", "Glucose [mg/dL]", None, None]


@given(st.floats(-1e90, 1e90))
def test_any_number_survives_either_decimal_mark(number):
    assert cells.value(repr(number)) == cells.value(repr(number).replace(".", ","), ",") == number


@given(st.one_of(st.binary(max_size=200), st.text('ab1,;.\t"\n #', max_size=60).map(str.encode)))
def test_any_bytes_give_rows_or_a_rejection(content):
    assert rows_to_read(File("t.csv", content), None)
