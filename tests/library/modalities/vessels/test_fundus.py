import json

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageFilter, ImageOps

from overread import Rejected
from overread.modalities.vessels import measurer
from tests import samples
from tests.vessel_samples import DISC, DISC_DIAMETER, FOVEA, SIDE, dicom, fundus, measured, picture_of


@pytest.fixture(scope="module")
def plain():
    return measured(fundus())


def place(result, name):
    return complex(result.scalars[f"{name}_x_px"], result.scalars[f"{name}_y_px"])


def dice(first, second):
    return 2 * ((first > 0) & (second > 0)).sum() / ((first > 0).sum() + (second > 0).sum())


def test_the_disc_the_fovea_and_the_side_are_found(plain):
    assert abs(place(plain, "disc") / SIDE - DISC) < 0.02
    assert abs(place(plain, "fovea") / SIDE - FOVEA) < 0.03
    assert plain.scalars["disc_diameter_px"] / SIDE == pytest.approx(DISC_DIAMETER, rel=0.2)
    assert plain.scalars["is_right_eye"] == 0


def test_the_masks_have_the_photos_size_and_veins_are_the_darker_vessels(plain):
    mask, colours = picture_of(plain, "mask.png"), picture_of(plain, "arteries_veins.png")
    assert (mask.shape, colours.shape) == ((SIDE, SIDE), (SIDE, SIDE, 3))
    assert np.array_equal(colours.sum(axis=2), mask)
    red = np.asarray(fundus())[..., 0] / (np.asarray(fundus().filter(ImageFilter.GaussianBlur(12)))[..., 0] + 1.0)
    assert np.median(red[colours[..., 2] > 0]) < np.median(red[colours[..., 0] > 0]) < 1


def test_every_missing_number_has_a_reason_and_none_is_zero(plain):
    assert set(plain.missing) == {name for name, value in plain.scalars.items() if value is None}
    assert "um_per_px" in plain.missing["all_diameter_um"]
    assert [name for name, value in plain.scalars.items() if value == 0] == ["is_angiogram", "is_right_eye"]


def test_a_mirrored_photo_is_the_other_eye_with_the_same_geometry(plain):
    mirrored = measured(ImageOps.mirror(fundus()))
    np.testing.assert_allclose(mirrored.blocks["geometry"], plain.blocks["geometry"], rtol=0.01)
    assert mirrored.scalars["is_right_eye"] == 1
    assert place(mirrored, "disc") == pytest.approx(SIDE - 1 - place(plain, "disc").conjugate(), abs=0.1)
    assert dice(picture_of(mirrored, "mask.png")[:, ::-1], picture_of(plain, "mask.png")) > 0.99


@pytest.mark.parametrize(
    "change",
    [
        lambda photo: Image.fromarray(np.uint8(255 * (np.asarray(photo) / 255) ** 0.8 * [0.6, 1, 1])),
        lambda photo: ImageOps.expand(photo, (200, 0, 0, 30)),
        lambda photo: ImageOps.expand(photo, (90, 0, 0, 40), "white"),
        lambda photo: photo.getchannel("G"),
    ],
    ids=["other colours", "wide black frame", "on a page", "red-free"],
)
def test_another_cameras_photo_gives_the_same_vessels(plain, change):
    result = measured(change(fundus()))
    assert dice(picture_of(result, "mask.png")[:SIDE, -SIDE:], picture_of(plain, "mask.png")) > 0.85
    assert result.scalars["disc_diameter_px"] == pytest.approx(plain.scalars["disc_diameter_px"], rel=0.1)


@pytest.mark.parametrize("kind", ["TIFF", "DICOM", "sideways PNG", "sideways TIFF"])
def test_each_format_gives_the_same_numbers(kind):
    photo, exif = fundus().crop((0, 30, SIDE, SIDE - 30)), Image.Exif()
    exif[0x0112] = 6
    if kind == "DICOM":
        content = dicom(photo, "OP", "RGB", PixelSpacing=[0.02, 0.02])
    elif kind == "TIFF":
        content = samples.encoded(photo, "TIFF")
    else:
        content = samples.encoded(photo.rotate(90, expand=True), kind.split()[1], exif=exif)
    result = measured(content, name="photo")
    np.testing.assert_array_equal(result.blocks["geometry"], measured(photo).blocks["geometry"])
    assert picture_of(result, "mask.png").shape == (SIDE - 60, SIDE)
    assert result.scalars["um_per_px"] == (20 if kind == "DICOM" else None)


def test_a_photo_without_the_disc_has_no_lengths_in_disc_diameters():
    y, x = np.indices((SIDE, SIDE))
    result = measured(Image.fromarray(np.asarray(fundus()) * (np.hypot(x - 400, y - 320) < 215)[..., None]))
    assert [result.scalars[name] for name in ("disc_x_px", "is_right_eye", "avr", "all_diameter_dd")] == [None] * 4
    assert ".disc.json" in result.missing["arterioles_1_straightness"]
    assert result.scalars["all_straightness"] > 1
    assert np.isnan(result.blocks["segments"]).all()


def test_the_users_disc_and_mask_replace_the_networks(plain):
    mask = picture_of(plain, "mask.png").copy()
    mask[: SIDE // 2] = 0
    result = measured(fundus(), Image.fromarray(mask // 255), json.dumps({"x": 110, "y": 280, "diameter": 70}))
    assert (place(result, "disc"), result.scalars["disc_diameter_px"]) == pytest.approx((110 + 280j, 70))
    assert np.array_equal(picture_of(result, "mask.png"), mask)
    share = (mask > 0).sum() / (picture_of(plain, "mask.png") > 0).sum()
    assert result.scalars["density"] == pytest.approx(share * plain.scalars["density"], rel=0.05)


def test_quality_falls_with_blur(plain):
    assert measured(fundus().filter(ImageFilter.GaussianBlur(1.5))).scalars["quality"] < 0.8 * plain.scalars["quality"]


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda: fundus().filter(ImageFilter.GaussianBlur(5)), "too-blurred"),
        (lambda: fundus().point(lambda value: value // 14), "too-dark"),
        (lambda: Image.new("RGB", (500, 500), (2, 0, 0)), "wrong-kind-of-image"),
        (lambda: fundus(side=200), "too-small"),
        (lambda: Image.new("RGB", (3000, 130), "red"), "too-small"),
        (lambda: Image.fromarray(skimage.data.astronaut()), "not-a-fundus"),
        (lambda: Image.fromarray(skimage.data.chelsea()), "not-a-fundus"),
        (lambda: Image.fromarray(skimage.data.immunohistochemistry()), "not-a-fundus"),
        (lambda: Image.fromarray(skimage.data.camera()), "wrong-kind-of-image"),
        (lambda: Image.new("RGB", (500, 500), "white"), "wrong-kind-of-image"),
        (lambda: dicom(fundus().convert("L"), "MR"), "wrong-kind-of-image"),
        (lambda: dicom(fundus(), "OP", "RGB")[:5000], "damaged-file"),
        (lambda: samples.encoded(fundus(), "JPEG")[:9000], "damaged-file"),
    ],
)
def test_what_cannot_be_measured_is_rejected_with_the_reason(make, code):
    with pytest.raises(Rejected, match=r"^a\.png: ") as caught:
        measured(make())
    assert caught.value.code == code


@pytest.mark.parametrize(
    ("companion", "message"),
    [
        ({"mask": Image.new("L", (64, 64))}, r"a\.vessels\.png: the mask is 64 x 64"),
        ({"mask": Image.new("L", (SIDE, SIDE))}, r"a\.vessels\.png: the mask is empty"),
        ({"disc": '{"x": 1, "y": 2}'}, r"a\.disc\.json: .*diameter field required"),
        ({"disc": "x=1"}, r"a\.disc\.json: .*invalid json"),
        ({"disc": '{"x": 9000, "y": 2, "diameter": 80}'}, r"a\.disc\.json: the disc does not fit"),
    ],
)
def test_a_wrong_companion_is_rejected_by_its_own_name(companion, message):
    with pytest.raises(Rejected, match=message):
        measured(fundus(), **companion)


def test_copies_are_duplicates_and_other_eyes_are_not(plain):
    copies = [samples.encoded(fundus(side=420), "JPEG", quality=60), ImageOps.mirror(fundus())]
    results = [plain, *map(measured, [*copies, fundus(1), fundus(2)])]
    pairs = measurer.duplicates({"thumbnail": np.stack([result.blocks["thumbnail"] for result in results])})
    assert {(a, b) for a, b in pairs.tolist() if a < b} == {(0, 1), (0, 2), (1, 2)}
