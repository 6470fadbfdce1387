"""The figures of docs/vessels.md that need the public data sets."""

import numpy as np
import pydicom
import pytest
from PIL import Image

from benchmarks import vessels_accuracy as accuracy
from overread import Rejected
from overread.measuring import measure
from tests.vessel_samples import measured


def test_dice_and_arteries_against_veins_on_drives_test_set(data):
    dice, right = accuracy.segmentation(data / "vessels", "drive")
    assert dice >= 0.82
    assert right >= 0.88


@pytest.mark.parametrize(("kind", "least"), [("artery", 0.90), ("vein", 0.85)])
def test_tortuosity_follows_the_specialists_ranks(data, kind, least):
    assert accuracy.tortuosity(data / "vessels", kind, traced=False) >= least


def test_mirroring_or_averaging_to_half_size_moves_no_summary_by_five_percent(data):
    for moved in accuracy.changes(data / "vessels", "mirrored", "halved by averaging").values():
        assert np.isfinite(moved).sum() > 150
        assert np.nanmax(moved) < 0.05


def test_a_real_run_is_measured_while_its_artery_is_filled(data):
    numbers = measure("vessels", data / "standards/dicom/xa-multiframe.dcm").scalars
    assert 37 <= numbers["frame"] <= 85  # model-labelled: the contrast has reached the far branches
    assert numbers["segments"] >= 3


def test_a_real_frame_is_known_for_an_angiogram_and_a_grey_portrait_is_not(data):
    run = pydicom.dcmread(data / "standards/dicom/xa-multiframe.dcm").pixel_array
    assert measured(Image.fromarray(run[60])).scalars["is_angiogram"] == 1
    for path in sorted(data.glob("face/london/00*/*.jpg")):
        with Image.open(path) as portrait, pytest.raises(Rejected):
            measured(portrait.convert("L"))


def test_a_drawing_in_dicom_is_rejected(data):
    with pytest.raises(Rejected, match="not look like a fundus"):
        measure("vessels", data / "standards/dicom/vl-photographic.dcm")
