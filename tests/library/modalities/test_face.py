import io
import shutil

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageFilter, ImageOps

import overread
from overread import Case, File, Rejected
from tests.samples import encoded, portrait, write_faces

PHOTO = portrait()


def measure(*contents):
    return overread.measure("face", Case("case", [File("a.jpg", content) for content in contents]))


def likeness(content):
    return np.corrcoef(*(measure(each).blocks["pixels"].ravel() for each in (content, encoded(PHOTO))))[0, 1]


def tagged(orientation):
    """The photo as a camera stores it under this EXIF orientation."""
    exif = Image.Exif()
    exif[0x0112] = {6: 8, 8: 6}.get(orientation, orientation)
    stored = ImageOps.exif_transpose(Image.open(io.BytesIO(encoded(PHOTO, exif=exif))))
    exif[0x0112] = orientation
    return encoded(stored, "JPEG", quality=95, exif=exif)


def on_canvas(size, *placed):
    canvas = Image.new("RGB", size, "grey")
    for image, corner in placed:
        canvas.paste(image, corner)
    return encoded(canvas)


SAME = {
    **{f"EXIF orientation {n}": tagged(n) for n in range(2, 9)},
    "sideways with no tag": encoded(PHOTO.rotate(90)),
    "tilted": encoded(PHOTO.rotate(25, Image.Resampling.BICUBIC)),
    "tight crop": encoded(PHOTO.crop((74, 58, 176, 184))),
    "large": encoded(PHOTO.resize((4200, 4200)), "JPEG"),
    "far away": on_canvas((1600, 1200), (PHOTO, (1200, 100))),
    "a bystander behind": on_canvas((400, 256), (PHOTO, (0, 0)), (PHOTO.resize((80, 80)), (300, 20))),
    "WebP": encoded(PHOTO, "WEBP"),
    "CMYK": encoded(PHOTO.convert("CMYK"), "JPEG"),
    "transparent": encoded(PHOTO.convert("RGBA")),
    "16 bits": encoded(Image.fromarray(np.asarray(PHOTO.convert("L"), np.uint16) * 257)),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_the_same_face_gives_the_same_crop(content):
    assert likeness(content) > 0.97


def test_the_pose_is_measured_in_the_original_photo():
    upright, turned = (measure(encoded(p)).scalars for p in (PHOTO, PHOTO.resize((2560, 2560)).rotate(-15)))
    assert upright["eye_distance_px"] == pytest.approx(43, abs=2)
    assert turned["eye_distance_px"] == pytest.approx(10 * upright["eye_distance_px"], rel=0.04)
    assert turned["tilt_deg"] - upright["tilt_deg"] == pytest.approx(15, abs=2)


def test_a_blurred_photo_has_a_lower_quality():
    sharp, blurred = (
        measure(encoded(p)).scalars["quality"] for p in (PHOTO, PHOTO.filter(ImageFilter.GaussianBlur(2)))
    )
    assert 1 >= sharp > 1.3 * blurred > 0


BAD = {
    "cut off": encoded(PHOTO, "JPEG")[:4000],
    "not an image": b"a,b\n1,2\n",
    "no face": encoded(Image.fromarray(skimage.data.coins())),
    "several faces": on_canvas((512, 256), (PHOTO, (0, 0)), (portrait(1), (256, 0))),
    "megapixels": encoded(Image.new("1", (17000, 17000))),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_photo_is_named_with_its_cause(cause):
    with pytest.raises(Rejected, match=rf"^a\.jpg: .*{cause}"):
        measure(BAD[cause])


@pytest.mark.parametrize("size", [(1, 1), (3000, 12), (300, 300)])
def test_a_blank_picture_has_no_face(size):
    with pytest.raises(Rejected, match="no face"):
        measure(encoded(Image.new("L", size)))


def test_one_usable_photo_is_enough_for_a_case():
    assert measure(BAD["no face"], encoded(PHOTO)).scalars == measure(encoded(PHOTO)).scalars


def test_two_photos_a_class_are_enough_and_one_trains_too(tmp_path):
    write_faces(tmp_path, people=4, photos=2)
    (tmp_path / "p04/02.jpg").unlink()
    model = overread.train("face", tmp_path)
    new = [Case("new", [File("new", encoded(portrait(person, 9)))]) for person in (1, 2, 3, 4)]
    assert [reading.candidates[0].label for reading in model.read(*new)] == ["p01", "p02", "p03", "p04"]
    assert [each.validated for each in model.summary.validation.per_class.values()] == [True, True, True, False]
    assert "untuned" in model.summary.validation.scheme
    assert model.summary.classifier == "knn"


def test_the_threshold_decides_what_is_unknown(faces):
    new = Case("new", [File("new", encoded(portrait(1, 9)))])
    strict = overread.train("face", faces, options={"threshold": 0.999})
    [unknown], [known] = strict.read(new), strict.read(new, threshold=0.1)
    assert (unknown.unknown, "threshold" in unknown.reason, len(unknown.plausible)) == (True, True, 3)
    assert (known.unknown, known.reason, known.candidates) == (False, None, unknown.candidates)


def test_a_shrunk_and_recompressed_copy_stays_in_its_originals_fold(faces, tmp_path):
    shutil.copytree(faces, tmp_path / "cohort")
    with Image.open(faces / "p01/01.jpg") as original:
        original.resize((170, 170)).save(tmp_path / "cohort/p01/copy.jpg", quality=50)
    summary = overread.train("face", tmp_path / "cohort").summary
    assert (summary.cases, summary.validation.groups) == (10, 9)


def test_filters_can_be_turned_off(faces):
    assert "+equalise+median" in overread.train("face", faces).summary.pipeline
    assert overread.train("face", faces, options={"equalise": False}).summary.pipeline.startswith("pixels+median ")


def test_a_labels_file_lists_the_photos_their_patients_and_their_sites(faces, tmp_path):
    rows = [f"p0{p}\\0{n}.jpg;{'ab'[p == 3]};M{p}{n > 1};S{p}{n}" for p in (1, 2, 3) for n in (1, 2, 3)]
    lines = ["Path;Label;Patient;site", *rows[1:], "gone.jpg;a;M;S", "p01/01.jpg;;M;S"]
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    summary = overread.train("face", faces, labels=tmp_path / "labels.csv", group="site").summary
    assert (summary.cases, summary.classes, summary.validation.groups) == (8, ["a", "b"], 5)
    assert (summary.left_out.unlabelled, summary.left_out.rejected) == (1, 1)
