"""The accuracy that docs/accuracy.md promises."""

import numpy as np
import pytest

import overread
from overread import Case, File
from overread.modalities.face import FACE
from overread.modalities.face.finding import find_faces
from overread.modalities.face.landmarks import Pyramid
from overread.photos import read_grey
from overread.plan import KINDS, Judging, Plan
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


@pytest.fixture(scope="module")
def orl(data):
    """Each photo's blocks, by its person and its number."""
    return {
        (p.parent.name, int(p.stem)): overread.measure("face", p).blocks for p in sorted(data.glob("face/orl/s*/*.png"))
    }


def fit(orl, photos, labels=None, **plan):
    cases = [Case("", label=label) for label in labels or (person for person, _ in photos)]
    return fit_model(FACE, cases, [orl[each] for each in photos], Plan(**plan), LeftOut())


def read(model, orl, photos):
    """The probabilities, and which photos are unknown."""
    X, _ = model.inputs([Case("")] * len(photos), [orl[each] for each in photos])
    answers = model.answer(X, Judging())
    return answers.probabilities, np.isin(np.arange(len(X)), list(answers.reasons))


def test_orl(shown, orl):
    validations = [fit(orl, orl, seed=seed).summary.validation for seed in range(5)]
    assert {(each.scheme, each.held_out) for each in validations} == {("nested 5-fold", 400)}
    assert shown(np.mean([each.accuracy.value for each in validations])) >= 0.98


def test_orl_from_its_first_five_images(shown, orl):
    model, rest = fit(orl, [each for each in orl if each[1] <= 5]), [each for each in orl if each[1] > 5]
    probabilities, unknown = read(model, orl, rest)
    right = np.array(model.summary.classes)[probabilities.argmax(axis=1)] == [person for person, _ in rest]
    assert shown(np.mean(right & ~unknown)) >= 0.95


def test_strangers_seldom_get_a_confident_answer(shown, orl):
    model = fit(
        orl, [(person, number) for person, number in orl if person < "s30" and number <= 5], validation="nested"
    )
    probabilities, unknown = read(model, orl, [each for each in orl if each[0] >= "s30"])
    assert shown(unknown.mean()) > 0.8
    assert shown(np.mean(~unknown & (probabilities.max(axis=1) > 0.8))) < 0.1


def test_londons_uncropped_photos(shown, embedded, data):
    neutral, smiling = (sorted(data.glob(f"face/london/*/{mood}_front.jpg")) for mood in ("neutral", "smiling"))
    embedded.run("train", "face", *neutral, "--name", "london")
    pairs = zip(embedded.json("read", "london", *smiling), smiling, strict=True)
    assert shown(np.mean([r["candidates"][0]["label"] == p.parent.name and not r["unknown"] for r, p in pairs])) >= 0.95


def test_the_eyes_of_unseen_people_are_found(shown, data):
    errors = []
    for person, *template in np.loadtxt(data / "face/london/landmarks_neutral_front.csv", delimiter=",", skiprows=57):
        points = np.array(template[::2]) + 1j * np.array(template[1::2]) - (0.5 + 0.5j)
        eyes = points[[[18, 22], [23, 27]]].mean(axis=1)
        grey, _ = read_grey(File.at(data / f"face/london/{int(person):03}/neutral_front.jpg"), 1000)
        [face] = find_faces(Pyramid(grey))
        errors.append(np.abs(face.points[:2] - eyes).mean() / abs(eyes[1] - eyes[0]))
    assert shown(np.mean(errors)) < 0.03


def shuffles(labels, kind):
    """Twenty, each with its plan. Two outer folds test every case as five do."""
    for seed in range(20):
        plan = {"classifier": kind, "seed": seed, "validation": "nested", "folds": 2}
        yield np.random.default_rng(seed).permutation(labels).tolist(), plan


@pytest.mark.parametrize("kind", KINDS)
def test_shuffled_table_labels_score_at_chance(shown, kind):
    frame = samples.wdbc()[::4]
    rows, aucs = frame.drop(columns="label").to_dict("records"), []
    for labels, plan in shuffles(frame.label, kind):
        cases = [Case("", measurements=row, label=label) for row, label in zip(rows, labels, strict=True)]
        aucs.append(overread.train("table", cases, **plan).summary.validation.auc.value)
    assert shown(np.mean(aucs)) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "knn"])
def test_shuffled_face_labels_score_at_chance(shown, orl, kind):
    """For faces, `auto` chooses among the candidates of `knn`."""
    models = [fit(orl, [*orl][:40], labels, **plan) for labels, plan in shuffles([*"abcd"] * 10, kind)]
    assert {model.summary.classifier for model in models} == {"knn" if kind == "auto" else kind}
    assert shown(np.mean([model.summary.validation.auc.value for model in models])) == pytest.approx(0.5, abs=0.05)
