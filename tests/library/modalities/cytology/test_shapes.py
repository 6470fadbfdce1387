"""The ten features against closed forms."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from benchmarks.cytology_accuracy import shape_errors
from overread.modalities.cytology import FEATURES, WDBC, contours, shape, weighing
from tests.cytology_samples import SHAPES

FLAT = np.zeros((100, 100), np.uint8)


def features(polygon, grey=FLAT):
    return dict(zip(FEATURES, shape.features(contours.from_polygons([polygon + 50 + 50j]), grey)[0], strict=True))


@pytest.mark.parametrize("radius", [8, 13, 40])
@pytest.mark.parametrize("kind", SHAPES)
def test_drawn_shapes_measure_within_two_percent_at_any_rotation(kind, radius):
    assert shape_errors(kind, radius).max() < 0.02


def test_the_names_are_wdbcs():
    assert list(WDBC) == list(load_breast_cancer().feature_names)


def test_a_circle_has_no_irregularity():
    found = features(20 * contours.CIRCLE)
    assert found["radius"] == pytest.approx(20)
    for name in ("texture", "smoothness", "compactness", "concavity", "concave points", "symmetry"):
        assert found[name] == pytest.approx(0, abs=1e-3)
    assert found["fractal dimension"] < 0.015


def test_each_irregularity_raises_its_own_feature():
    turn = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    ellipse = 30 * np.cos(turn) + 15j * np.sin(turn)
    plain, bean = features(ellipse), features(ellipse + 14j * np.cos(turn) ** 2)
    frilled = features(20 * np.exp(1j * turn) * (1 + 0.1 * np.cos(8 * turn)))
    assert (plain["concavity"], plain["concave points"], plain["symmetry"]) == pytest.approx((0, 0, 0), abs=1e-3)
    assert (bean["symmetry"] > 0.2, bean["concavity"] > 0.02, 0.1 < bean["concave points"] < 0.5) == (True,) * 3
    assert frilled["smoothness"] == pytest.approx(0.2 * 2 / np.pi, rel=0.15)  # neighbours lie half a wave away
    assert frilled["fractal dimension"] > 3 * plain["fractal dimension"]
    assert features(ellipse[::-1] * np.exp(0.7j)) == pytest.approx(plain, abs=1e-3, rel=1e-3)


def test_texture_is_the_spread_of_the_pixels_inside():
    grey = np.random.default_rng(0).integers(0, 256, (100, 100)).astype(np.uint8)
    corners = np.array([-10.5 - 5.5j, 10.5 - 5.5j, 10.5 + 5.5j, -10.5 + 5.5j])
    assert features(corners, grey)["texture"] == pytest.approx(grey[45:56, 40:61].std())


def test_summaries_follow_wdbc_and_can_leave_one_nucleus_out():
    assert shape.summaries(np.array([[1.0], [2], [3], [6]])) == pytest.approx([3, (14 / 3 / 4) ** 0.5, 11 / 3])
    table = np.random.default_rng(0).random((9, 10))
    expected = [shape.summaries(np.delete(table, row, axis=0)) for row in range(9)]
    np.testing.assert_allclose(weighing.without_each(shape.summaries(table), 9, table), expected)
