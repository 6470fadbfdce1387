import base64
import io
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageFilter, ImageOps
from sklearn.decomposition import PCA
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import overread
from overread import Case, File, Rejected
from overread.modalities.face.eigenfaces import leave_one_out
from tests.face_samples import TRAITS, UNSEEN, jpeg, london, planted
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
    assert "+equalise+median" in overread.train("face", faces, options={"method": "eigenfaces"}).summary.pipeline
    assert overread.train("face", faces, options={"equalise": False}).summary.pipeline.startswith("masked+median ")


def test_a_labels_file_lists_the_photos_their_patients_and_their_sites(faces, tmp_path):
    rows = [f"p0{p}\\0{n}.jpg;{'ab'[p == 3]};M{p}{n > 1};S{p}{n}" for p in (1, 2, 3) for n in (1, 2, 3)]
    lines = ["Path;Label;Patient;site", *rows[1:], "gone.jpg;a;M;S", "p01/01.jpg;;M;S"]
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    summary = overread.train("face", faces, labels=tmp_path / "labels.csv", group="site").summary
    assert (summary.cases, summary.classes, summary.validation.groups) == (8, ["a", "b"], 5)
    assert (summary.left_out.unlabelled, summary.left_out.rejected) == (1, 1)


def test_heic_is_read_upright():
    assert likeness((Path(__file__).parents[1] / "stored/phone.heic").read_bytes()) > 0.97


def test_hair_clothes_and_background_are_masked_out():
    y, x = np.mgrid[:256, :256]
    outside = np.hypot((x - 125) / 54, (y - 112) / 72) > 1
    changed = np.where(outside[..., None], 255 - np.asarray(PHOTO), PHOTO)
    before, after, other = (measure(encoded(each)) for each in (PHOTO, Image.fromarray(changed), portrait(1)))
    crop = np.asarray(Image.open(io.BytesIO(after.pictures["crop.png"])))
    assert len({*crop[:12, :12].flat, *crop[-12:, -12:].flat}) == 1
    for block in ("lbp", "hog"):
        moved, stranger = (np.square(each.blocks[block] - before.blocks[block]).sum() for each in (after, other))
        assert moved < stranger / 4


def test_several_photos_are_averaged():
    photos = [encoded(portrait(1, photo)) for photo in (1, 2)]
    both, each = measure(*photos).blocks, [measure(photo).blocks for photo in photos]
    for block in ("lbp", "hog", "shape"):
        np.testing.assert_allclose(both[block], (each[0][block] + each[1][block]) / 2, atol=1e-6)


def test_marked_eyes_choose_among_several_faces():
    case = Case("a", [File("a.png", BAD["several faces"])], attributes={"eyes_px": "147,103,104,101"})
    assert overread.measure("face", case).blocks["lbp"] @ measure(encoded(PHOTO)).blocks["lbp"] > 0.98


@pytest.mark.parametrize("eyes", ["left", "1,2,3", "1,2,3,4", "nan,1,50,1", "1,1,50,1;1,1,50,1", "1,1,900,1", 7.0])
def test_eyes_that_are_marked_wrongly_are_a_rejection(eyes):
    with pytest.raises(Rejected, match="eyes"):
        overread.measure("face", Case("a", [File("a.png", encoded(PHOTO))], attributes={"eyes_px": eyes}))


@pytest.mark.parametrize("method", ["ensemble", "texture", "shape", "lbp", "hog", "eigenfaces"])
def test_each_method_finds_the_person_and_maps_the_resemblance(faces, method):
    model, new = (
        overread.train("face", faces, options={"method": method}),
        Case("", [File("", encoded(portrait(2, 9)))]),
    )
    picture = base64.b64decode(model.explain(new).pictures["resemblance"].partition(",")[2])
    red, _, blue = np.asarray(Image.open(io.BytesIO(picture)), float).mean(axis=(0, 1))
    assert (model.read(new)[0].candidates[0].label, red > blue) == ("p02", True)


def test_the_report_has_a_composite_of_each_class_but_not_of_one_patient(faces):
    model = overread.train("face", *sorted(faces.glob("p0[12]/*")), faces / "p03/01.jpg")
    composites = model.modality.learner.exhibits(model, model.study)[0]
    assert [picture.label for picture in composites.pictures] == ["p01 (3)", "p02 (3)"]
    portraits = [overread.measure("face", faces / f"p0{n}/01.jpg").blocks["portrait"].ravel() for n in (1, 2)]
    shown = [np.asarray(Image.open(io.BytesIO(picture.content))).ravel() for picture in composites.pictures]
    assert np.corrcoef(shown, portraits)[:2, 2:].argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("components", [None, 3])
def test_leave_one_out_on_the_gram_matrix_is_that_of_refitting(components):
    X, y = np.random.default_rng(0).normal(size=(24, 60)), np.arange(24) % 4
    refitted = make_pipeline(PCA(components), KNeighborsClassifier(1))
    expected = cross_val_predict(refitted, X, y, groups=np.arange(24) // 2, cv=LeaveOneGroupOut())
    assert leave_one_out(X, y, np.arange(24) // 2, components).tolist() == expected.tolist()


def test_new_people_get_their_trait_from_four_a_class_with_no_tuning(data):
    def cases(people, traits):
        for (folder, points), trait in zip(people, traits, strict=True):
            photo = planted(cv2.imread(str(folder / "neutral_front.jpg"), 0), points, TRAITS[trait], 1.5)
            yield Case("", [File("", jpeg(photo))], label=trait)

    model = overread.train("face", list(cases(london()[:20], [*TRAITS] * 4)), validation="k-fold")
    assert all(r.unknown for r in model.read(*(folder / "neutral_left_3quarter.jpg" for folder, _ in london()[-6:])))
    traits = ([*TRAITS] * 3)[:12]
    readings = model.read(*cases(london()[UNSEEN], traits))
    assert sum(r.candidates[0].label == trait and not r.unknown for r, trait in zip(readings, traits, strict=True)) >= 9
