"""The accuracy that docs/accuracy.md promises, through the command line and the services."""

import numpy as np
import pytest

import overread
from overread import Case, File
from overread.modalities.face import FACE
from overread.modalities.face.finding import find_faces
from overread.modalities.face.landmarks import Pyramid
from overread.photos import read_grey
from overread.plan import KINDS, Plan
from overread.results import LeftOut
from overread.training import fit_model
from tests import samples


def mean_accuracy(stack, *arguments):
    models = [stack.json("train", *arguments, "--seed", seed)[-1] for seed in range(5)]
    assert {model["validation"]["scheme"] for model in models} == {"nested 5-fold"}
    return np.mean([model["validation"]["accuracy"]["value"] for model in models])


@pytest.mark.parametrize(("classifier", "least"), [("auto", 0.97), ("lp", 0.965)])
def test_wdbc(shown, embedded, wdbc, classifier, least):
    assert shown(mean_accuracy(embedded, "table", wdbc, "--name", "wdbc", "--classifier", classifier)) >= least


def test_orl(shown, embedded, data):
    assert shown(mean_accuracy(embedded, "face", data / "face/orl", "--name", "orl")) >= 0.98


def share_right(stack, name, train, read):
    stack.run("train", "face", *train, "--name", name)
    readings = stack.json("read", name, *read)
    return np.mean(
        [r["candidates"][0]["label"] == p.parent.name and not r["unknown"] for r, p in zip(readings, read, strict=True)]
    )


def test_orl_from_its_first_five_images(shown, embedded, data):
    photos = sorted(data.glob("face/orl/s*/*.png"))
    first, rest = [p for p in photos if int(p.stem) <= 5], [p for p in photos if int(p.stem) > 5]
    assert shown(share_right(embedded, "orl-half", first, rest)) >= 0.95


def test_londons_uncropped_photos(shown, embedded, data):
    neutral, smiling = (sorted(data.glob(f"face/london/*/{mood}_front.jpg")) for mood in ("neutral", "smiling"))
    assert shown(share_right(embedded, "london", neutral, smiling)) >= 0.95


def test_strangers_seldom_get_a_confident_answer(shown, data):
    model = overread.train("face", *sorted(data.glob("face/orl/s[0-2]?/0[1-5].png")), validation="nested")
    strangers = model.read(*sorted(data.glob("face/orl/s[34]?/*.png")))
    assert shown(np.mean([reading.unknown for reading in strangers])) > 0.8
    assert shown(np.mean([not each.unknown and each.candidates[0].probability > 0.8 for each in strangers])) < 0.1


def test_the_eyes_of_unseen_people_are_found(shown, data):
    errors = []
    for person, *template in np.loadtxt(data / "face/london/landmarks_neutral_front.csv", delimiter=",", skiprows=57):
        points = np.array(template[::2]) + 1j * np.array(template[1::2]) - (0.5 + 0.5j)
        eyes = points[[[18, 22], [23, 27]]].mean(axis=1)
        grey, _ = read_grey(File.at(data / f"face/london/{int(person):03}/neutral_front.jpg"), 1000)
        [face] = find_faces(Pyramid(grey))
        errors.append(np.abs(face.points[:2] - eyes).mean() / abs(eyes[1] - eyes[0]))
    assert shown(np.mean(errors)) < 0.03


@pytest.mark.parametrize("kind", KINDS)
def test_shuffled_table_labels_score_at_chance(shown, kind):
    frame = samples.wdbc()[::4]
    rows = frame.drop(columns="label").to_dict("records")
    aucs = []
    for seed in range(20):
        labels = np.random.default_rng(seed).permutation(frame.label)
        cases = [Case("", measurements=row, label=label) for row, label in zip(rows, labels, strict=True)]
        aucs.append(
            overread.train("table", cases, classifier=kind, seed=seed, validation="nested").summary.validation.auc.value
        )
    assert shown(np.mean(aucs)) == pytest.approx(0.5, abs=0.05)


@pytest.fixture(scope="module")
def measured_faces(data):
    return [overread.measure("face", path).blocks for path in sorted(data.glob("face/orl/s0[1-4]/*.png"))]


@pytest.mark.parametrize("kind", KINDS)
def test_shuffled_face_labels_score_at_chance(shown, measured_faces, kind):
    aucs = []
    for seed in range(20):
        cases = [Case("", label=str(label % 4)) for label in np.random.default_rng(seed).permutation(40)]
        model = fit_model(FACE, cases, measured_faces, Plan(classifier=kind, seed=seed, validation="nested"), LeftOut())
        aucs.append(model.summary.validation.auc.value)
    assert shown(np.mean(aucs)) == pytest.approx(0.5, abs=0.05)
