"""Drawn vessels, measured against their closed forms."""

import numpy as np
import pytest
import skimage.morphology
from PIL import Image
from scipy.special import ellipe

from benchmarks.vessels_accuracy import diameter_error
from overread.modalities.vessels import GROUPS, SEGMENT_COLUMNS
from overread.modalities.vessels.curves import evenly
from overread.modalities.vessels.indices import fractal_dimension, knudtson_equivalent
from overread.modalities.vessels.shape import tortuosity_density
from overread.modalities.vessels.thinning import thinned
from tests.vessel_samples import SIDE, angiogram, as_mask, drawn, line, measured, rows_of

X = np.arange(80, 560, 0.25)
CENTRE = complex(320, 320.3)  # so that a level vessel covers as many rows as it is wide


def in_colour(arteries, veins):
    red, blue = (np.asarray(as_mask(drawn(*vessels))) for vessels in (arteries, veins))
    return Image.fromarray(np.dstack([red, 0 * red, blue]))


def around_a_disc(mask, **options):
    return measured(
        Image.new("RGB", (SIDE, SIDE), (200, 90, 40)), mask, '{"x": 320, "y": 320, "diameter": 60}', **options
    )


def ray(angle_deg, length=280, start=CENTRE):
    return line(start, start + length * np.exp(1j * np.deg2rad(angle_deg)))


@pytest.mark.parametrize("angle", [0, 27, 45, 100])
@pytest.mark.parametrize(
    ("way", "diameter"),
    [
        ("fundus", 4),
        ("fundus", 9),
        ("mask", 4),
        ("mask", 12),
        ("flat shadow", 5),
        ("round shadow", 5),
        ("round shadow", 20),
    ],
)
def test_diameters_are_within_five_percent_at_any_angle(way, diameter, angle):
    assert abs(diameter_error(way, diameter, angle)) < 0.05


def test_a_winding_path_has_its_sine_waves_figures():
    amplitude, wavelength = 8, 60
    steepest = 2 * np.pi * amplitude / wavelength
    [row] = rows_of(measured(angiogram(drawn((X + 1j * (300 + amplitude * np.sin(2 * np.pi * X / wavelength)), 6)))))
    assert row["straightness"] == pytest.approx(2 / np.pi * ellipe(-(steepest**2)), rel=0.01)
    assert row["path_amplitude_px"] == pytest.approx(amplitude, rel=0.08)
    assert row["path_frequency_per_px"] == pytest.approx(1 / wavelength, rel=0.05)
    assert row["path_tortuosity"] == pytest.approx(steepest, rel=0.08)
    assert row["beading"] < 0.02


def test_a_beaded_vessel_has_its_sine_waves_figures_and_a_taper_is_no_beading():
    beaded = (X + 200j, 10 + 2 * np.sin(2 * np.pi * X / 48))
    tapered = (X[:-200] + 400j, np.linspace(14, 6, len(X) - 200))
    beads, taper = rows_of(measured(angiogram(drawn(beaded, tapered), noise=1)))
    assert beads["beading"] == pytest.approx(1 / np.sqrt(2) / 5, rel=0.07)
    assert beads["radius_amplitude_px"] == pytest.approx(1, rel=0.07)
    assert beads["radius_frequency_per_px"] == pytest.approx(1 / 48, rel=0.07)
    assert beads["radius_tortuosity"] == pytest.approx(2 * np.pi / 48, rel=0.07)
    assert (taper["beading"] < 0.015, taper["narrowing"] < 0.08) == (True, True)
    assert taper["straightness"] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("turns", [1, 2, 5])
def test_tortuosity_density_of_half_circles(turns):
    half = np.exp(1j * np.linspace(np.pi, 0, 500))[:-1]
    [path] = evenly(np.concatenate([100 * (2 * n + (half.conj() if n % 2 else half)) for n in range(turns)]))
    expected = (turns - 1) / turns / (turns * 100 * np.pi) * turns * (np.pi / 2 - 1)
    assert tortuosity_density(path, diameter=2) == pytest.approx(expected, rel=0.03)


def test_a_tree_is_ordered_from_the_disc_and_a_crossing_is_no_fork():
    arteries = [
        (ray(0), 8),
        (ray(-50, 170, CENTRE + 130), 5),
        (ray(0, 70, CENTRE + 130 + 90 * np.exp(-5j * np.pi / 18)), 3),
    ]
    veins = [(ray(60), 10), (ray(-20, 190, CENTRE + 110 * np.exp(1j * np.pi / 3)), 6), (ray(100, 150, 520 + 260j), 4)]
    result = around_a_disc(in_colour(arteries, veins[:2]))
    by_width = {round(row["diameter_px"]): row for row in rows_of(result)}
    assert {width: (row["kind"], row["order"]) for width, row in by_width.items()} == {
        8: ("artery", 1), 5: ("artery", 2), 3: ("artery", 3), 10: ("vein", 1), 6: ("vein", 2),
    }  # fmt: skip
    assert [by_width[width]["parent"] for width in (5, 3, 6)] == [by_width[width]["segment"] for width in (8, 5, 10)]
    assert [by_width[width]["branching_angle_deg"] for width in (5, 3, 6)] == pytest.approx([50, 50, 80], abs=4)
    assert [result.scalars[f"{group}_diameter_dd"] * 60 for group in GROUPS] == pytest.approx([8, 5, 10, 6], rel=0.05)
    block = result.blocks["segments"]
    assert np.isnan(block[4:]).all()
    assert block[np.argsort(block[:4, 0]), SEGMENT_COLUMNS.index("diameter_dd")] * 60 == pytest.approx(
        [8, 5, 10, 6], rel=0.05
    )

    crossed = rows_of(around_a_disc(in_colour(arteries[:1], veins[2:])))
    assert [(row["kind"], row["order"]) for row in crossed] == [("artery", 1), ("vein", None)]
    assert crossed[1]["length_px"] == pytest.approx(150, abs=12)


def test_two_vessels_of_no_known_kind_run_through_their_crossing():
    rows = rows_of(measured(angiogram(drawn((line(100 + 200j, 540 + 420j), 9), (line(150 + 420j, 480 + 190j), 6)))))
    assert [row["diameter_px"] for row in rows] == pytest.approx([9, 6], rel=0.05)
    assert [row["length_px"] for row in rows] == pytest.approx([492, 402], rel=0.04)


def test_calibre_equivalents_in_each_unit():
    arteries, veins = ([(ray(angle + turn), width) for angle in range(0, 360, 60)] for turn, width in ((7, 6), (37, 9)))
    numbers = around_a_disc(in_colour(arteries, veins), um_per_px=15).scalars

    def of_six(width, k):  # 6 -> 3 -> 2 -> 1
        return k * np.hypot(2 * k**2 * width, np.sqrt(2) * k * width)

    crae, crve = of_six(6, 0.88), of_six(9, 0.95)
    names = ("crae_px", "crve_dd", "crve_um", "avr", "crae_vessels")
    assert [numbers[name] for name in names] == pytest.approx([crae, crve / 60, 15 * crve, crae / crve, 6], rel=0.02)


def test_too_few_vessels_give_no_equivalent_and_say_so():
    result = around_a_disc(in_colour([(ray(10), 6)], [(ray(angle), 8) for angle in (70, 140, 210, 280)]))
    assert (result.scalars["crae_px"], result.scalars["avr"], result.scalars["crve_px"] > 8) == (None, None, True)
    assert "fewer than 4 arteries" in result.missing["avr"]


def test_knudtsons_rounds_join_the_widest_with_the_narrowest():
    assert knudtson_equivalent([12, 3, 4], 0.5) == pytest.approx(0.5 * np.hypot(0.5 * np.hypot(12, 3), 4))


def test_fractal_dimension_of_a_line_a_plane_and_sierpinskis_triangle():
    y, x = np.indices((512, 512)).reshape(2, -1)
    found = [fractal_dimension((x + 1j * y)[kept], 512) for kept in (y == 77, y >= 0, x & y == 0)]
    assert found == pytest.approx([1, 2, np.log2(3)], abs=0.07)


def test_thinning_agrees_with_scikit_image():
    mask = drawn((ray(45), 12), (ray(160), 7), (ray(-80, 150, 400 + 400j), 4)) > 0.5
    np.testing.assert_array_equal(thinned(mask)[1:-1, 1:-1], skimage.morphology.thin(mask))


def test_a_vessel_of_thousands_of_pixels_is_one_segment():
    turn = np.linspace(2 * np.pi, 20 * np.pi, 40_000)
    spiral = CENTRE + 4.6 * turn * np.exp(1j * turn)
    [row] = rows_of(measured(Image.new("L", (SIDE, SIDE), 128), as_mask(drawn((spiral, 4)))))
    assert row["length_px"] == pytest.approx(abs(np.diff(spiral)).sum(), rel=0.01)
