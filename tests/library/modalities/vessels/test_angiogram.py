import numpy as np
import pytest
from PIL import Image

from overread import Rejected
from tests.vessel_samples import angiogram, dicom, drawn, line, measured, picture_of, rows_of

SIDE = 384
X = np.arange(30, 350, 0.25)
PATH = X + 1j * (150 + 40 * np.sin(X / 70))
STENOSIS_X = 230
DIAMETERS = 14 - 7 * np.exp(-0.5 * ((X - STENOSIS_X) / 9) ** 2)
BRANCH = (line(PATH[300], PATH[300] + 120 + 140j), 7)


def filled(share):
    count = round(share * len(X))
    vessels = [(PATH[:count], DIAMETERS[:count])] * bool(count) + [BRANCH] * (share == 1)
    return drawn(*vessels, side=SIDE, round_lumen=True)


@pytest.fixture(scope="module")
def run():
    """The contrast flows in, fills the vessels in the fourth frame, and washes out."""
    shadows = [filled(0), filled(0.3), filled(0.7), filled(1), 0.4 * filled(1)]
    return np.stack([angiogram(shadow, seed=seed) for seed, shadow in enumerate(shadows)])


def test_a_stenosis_is_found_at_its_place_and_size(run):
    result = measured(Image.fromarray(run[3]))
    trunk, branch = rows_of(result)
    assert (trunk["order"], branch["order"], branch["parent"], trunk["kind"]) == (1, 2, 1, None)
    assert trunk["narrowest_x_px"] == pytest.approx(STENOSIS_X, abs=4)
    assert result.scalars["narrowest_diameter_px"] == pytest.approx(7, rel=0.07)
    assert result.scalars["greatest_narrowing"] == pytest.approx(0.5, abs=0.04)
    profile = [row for row in rows_of(result, "profiles.csv") if row["segment"] == 1 and row["diameter_px"]]
    errors = [row["diameter_px"] / np.interp(row["x_px"], X, DIAMETERS) - 1 for row in profile]
    assert (len(profile) > 250, np.percentile(np.abs(errors), 90) < 0.05) == (True, True)
    found, truth = picture_of(result, "mask.png") > 0, filled(1) > 0.1
    assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) > 0.85
    assert "arteries_veins.png" not in result.pictures
    assert result.missing["avr"] == "only a fundus photo has this"


@pytest.mark.parametrize(
    "encode",
    [lambda run: dicom(run, "XA"), lambda run: dicom(4095 - 16 * run.astype(np.uint16), "XA", "MONOCHROME1")],
    ids=["8 bits", "12 bits, inverted"],
)
def test_the_best_filled_frame_is_picked(run, encode):
    assert measured(encode(run), name="a.dcm").scalars["frame"] == 4


def test_the_user_can_choose_the_frame(run):
    assert measured(dicom(run, "XA"), frame=3).scalars["segments"] == 1
    with pytest.raises(Rejected, match=r"no frame 9\. Choose one from 1 to 5"):
        measured(dicom(run, "XA"), frame=9)


@pytest.mark.parametrize(
    ("attributes", "um_per_px"),
    [
        ({"PixelSpacing": [0.2, 0.2]}, 200),
        ({"ImagerPixelSpacing": [0.3, 0.3], "DistanceSourceToDetector": 1200, "DistanceSourceToPatient": 800}, 200),
        ({"ImagerPixelSpacing": [0.3, 0.3]}, None),
        ({"PixelSpacing": [0.2, 0.3]}, None),
    ],
)
def test_micrometres_need_the_scale_in_the_patient(run, attributes, um_per_px):
    numbers = measured(dicom(run[3], "XA", **attributes)).scalars
    assert numbers["all_diameter_um"] == (um_per_px and pytest.approx(um_per_px * numbers["all_diameter_px"]))


def test_a_run_without_contrast_is_rejected(run):
    with pytest.raises(Rejected, match="no filled vessel"):
        measured(dicom(run[0], "XA"))


def test_an_angiogram_is_rejected_where_fundus_photos_are_expected(run):
    for content in (dicom(run, "XA"), Image.fromarray(run[3])):
        with pytest.raises(Rejected, match="not look like a fundus photo"):
            measured(content, image="fundus")
