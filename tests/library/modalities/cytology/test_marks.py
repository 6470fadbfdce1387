"""Outlines and clicks, as QuPath writes them."""

import json

import numpy as np
import pytest

import overread
from overread import Case, File
from tests.cytology_samples import case_of, mark, marks_file, shapes, smear, square, table_of
from tests.samples import encoded

PICTURE, CENTRES = smear()
GLASS = (CENTRES[0] + CENTRES[6]) / 2


def measured(*marks):
    return table_of(overread.measure("cytology", case_of(PICTURE, *marks), {"min_nuclei": 3}))


def with_file(content):
    return overread.measure("cytology", Case("a", [File("a.png", encoded(PICTURE)), File("a.geojson", content)]))


def near(table, centres):
    return table.iloc[[np.hypot(table.x_px - x, table.y_px - y).argmin() for x, y in centres]]


@pytest.fixture(scope="module")
def automatic():
    return measured()


def test_rough_outlines_and_clicks_settle_on_just_their_nuclei(automatic):
    loose, tight = mark(square(CENTRES[0] + 3, 12)), mark(square(CENTRES[7] - 2, 8.5)[::-1], "Tumor")
    table, expected = measured(loose, tight, mark(CENTRES[12] + 4)), near(automatic, CENTRES[[0, 7, 12]])
    assert list(table.origin) == ["outlined", "outlined", "clicked"]
    np.testing.assert_allclose(table.radius, expected.radius, rtol=0.08)
    np.testing.assert_allclose(table[["x_px", "y_px"]], expected[["x_px", "y_px"]], atol=1)


def test_a_snake_finds_a_crisp_edge_exactly():
    picture = shapes("circle", 12)
    centres = table_of(overread.measure("cytology", case_of(picture)))[["x_px", "y_px"]].to_numpy()
    table = table_of(overread.measure("cytology", case_of(picture, *(mark(square(at + 2, 14)) for at in centres))))
    np.testing.assert_allclose(table.area, np.pi * 144, rtol=0.01)


def test_nuclei_can_be_removed_added_and_corrected(automatic):
    corrected = mark(square(CENTRES[3], 9), "Add", isLocked=True)
    table = measured(mark(CENTRES[1], "Ignore*"), mark(square(CENTRES[2], 15), "Remove"), corrected)
    assert list(table.origin) == ["found"] * 22 + ["locked"]
    assert table.area.iloc[-1] == pytest.approx(18 * 18, rel=0.005)
    assert len(measured(mark(square(GLASS, 5), "Add"))) == len(automatic) + 1


def test_a_region_chooses_the_nuclei_in_it_but_not_in_its_holes():
    region = mark([[0, 0], [108, 0], [108, 288], [0, 288]], "Region*")
    assert len(measured(region)) == 10
    region["geometry"]["coordinates"].append(square(CENTRES[0], 12).tolist())
    assert len(measured(region)) == 9


def test_two_marks_on_one_nucleus_count_once():
    assert len(measured(*(mark(at) for at in CENTRES[:3]), mark(square(CENTRES[0], 11)))) == 3


def test_the_written_outlines_read_back_alike():
    first = overread.measure("cytology", case_of(PICTURE))
    again = with_file(first.pictures["outlines.geojson"])
    assert again.scalars["nuclei_marked"] == len(CENTRES)
    for name in ("mean area", "worst radius", "mean texture", "mean smoothness", "mean symmetry"):
        assert again.scalars[name] == pytest.approx(first.scalars[name], rel=0.02)


def test_other_forms_of_geojson_mean_the_same():
    outlines = [mark(square(at, 11)) for at in CENTRES[:5]]
    rings = [each["geometry"]["coordinates"] for each in outlines]
    cells = [
        {**mark(square(at, 22)), "nucleusGeometry": each["geometry"]}
        for at, each in zip(CENTRES, outlines, strict=False)
    ]
    forms = [
        json.dumps(outlines).encode("utf-8-sig"),
        json.dumps(cells).encode("utf-16"),
        json.dumps({"type": "MultiPolygon", "coordinates": rings}).encode(),
        json.dumps({"type": "MultiLineString", "coordinates": [ring[0] for ring in rings]}).encode(),
    ]
    expected = with_file(marks_file(*outlines).read()).scalars
    assert all(with_file(form).scalars == expected for form in forms)


def test_marks_go_to_the_field_of_their_name():
    files = [File(f"x/{name}.png", encoded(PICTURE)) for name in "ab"]
    table = table_of(overread.measure("cytology", Case("x", [*files, marks_file(mark(CENTRES[0]))])))
    assert dict(table.groupby("field").size()) == {"a.png": 1, "b.png": 25}
    with pytest.raises(overread.Rejected, match="which picture"):
        overread.measure("cytology", Case("x", [*files, marks_file(name="c.geojson")]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"type": "Feature",\n', "not JSON in line 2"),
        (b"[" * 100_000, "not JSON"),
        (b"7", "not GeoJSON"),
        (b'{"x": 1}', "object 1 is no polygon"),
        (b'{"type": "Point", "coordinates": [NaN, 3]}', "object 1 is no polygon"),
        (marks_file(mark(CENTRES[0]), mark([900, 20])).read(), "object 2 lies outside the 288 x 288"),
        (marks_file(mark([[10, 10], [20, 20], [30, 30]])).read(), "encloses nothing"),
        (marks_file(mark(square([144, 144], 120))).read(), "class Region"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_marks_are_rejected_by_file_and_cause(content, cause):
    with pytest.raises(overread.Rejected, match=f"a.geojson: .*{cause}"):
        with_file(content)
