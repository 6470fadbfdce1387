import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from overread import File
from overread.location import without_location
from overread.photos import read_colour
from tests.face_samples import from_a_phone
from tests.samples import portrait

PHOTOS = {kind: from_a_phone(portrait(), kind) for kind in ("JPEG", "PNG", "WEBP", "TIFF")}
PHOTOS["HEIC"] = Path(__file__).with_name("stored").joinpath("phone.heic").read_bytes()


@pytest.mark.parametrize("photo", PHOTOS.values(), ids=PHOTOS)
def test_the_place_goes_and_the_upright_pixels_stay(photo):
    clean = without_location(photo)
    assert (b"Harley" in photo, b"Harley" in clean) == (True, False)
    before, after = (Image.open(io.BytesIO(each)).getexif().get_ifd(ExifTags.IFD.GPSInfo) for each in (photo, clean))
    assert (before[1], after) == ("N", {})
    np.testing.assert_array_equal(*(read_colour(File("", each), 1000)[0] for each in (photo, clean)))


def test_the_clip_of_a_motion_photo_loses_its_place_too():
    assert b"51.5" not in without_location(PHOTOS["JPEG"] + b"\0\0\0\x1e\xa9xyz\0\x12\x15\xc7+51.5207-000.1480/")


@given(st.sampled_from(list(PHOTOS.values())), st.integers(0, 400), st.binary(max_size=8))
def test_a_damaged_photo_is_no_error_and_never_grows(photo, place, noise):
    damaged = photo[:place] + noise + photo[place + len(noise) : 3000]
    assert len(without_location(damaged)) <= len(damaged)
