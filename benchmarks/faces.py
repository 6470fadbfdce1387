"""The figures of docs/faces.md, with default options unless some are given.

    ./run python -m benchmarks.faces orl traits [method=eigenfaces]

Each draw trains and reads as the services do, on photos that are measured only once.
"""

import sys

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

import overread
from overread import Case, File
from overread.learned.weights import pinned
from overread.modalities.face import FACE
from overread.plan import Judging, Plan
from overread.results import LeftOut
from overread.training import fit_model
from tests import face_samples as samples
from tests.samples import DATA

GIVEN = dict(argument.split("=") for argument in sys.argv[1:] if "=" in argument)
OPTIONS = pinned(FACE, GIVEN)  # with the vision model, if it has been added
DRAWS = 20
QUICK = {"validation": "k-fold", "folds": 2}  # the same model as by default, where that is untuned


def measured(image: np.ndarray) -> dict:
    return overread.measure("face", Case("", [File("", cv2.imencode(".png", image)[1].tobytes())]), OPTIONS).blocks


def trained(blocks: np.ndarray, y: np.ndarray, **plan) -> overread.Model:
    cases = [Case("", label=f"{label:02}") for label in y]
    return fit_model(FACE, cases, list(blocks), Plan(options=OPTIONS, **plan), LeftOut())


def read(model: overread.Model, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first candidates, the similarities and whether each is unknown."""
    answers = model.answer(np.vstack([model.project(each, Case("")) for each in blocks]), Judging())
    first = np.array(model.summary.classes, int)[answers.probabilities.argmax(axis=1)]
    return first, answers.similarities[:, 0], np.isin(np.arange(len(blocks)), list(answers.reasons))


def show(title: str, values: list) -> None:
    print(f"{title:70}", *(f"{value:.3f}" for value in np.atleast_1d(np.mean(values, axis=0))), flush=True)


def orl() -> None:
    photos = [cv2.imread(str(path), 0) for path in sorted(DATA.glob("face/orl/s*/*.png"))]
    y, plain = np.arange(400) // 10, np.array([measured(photo) for photo in photos])
    lit = np.array([measured(samples.side_lit(photo, number % 2)) for number, photo in enumerate(photos)])
    pairs, doubts, strangers = [], [], []
    for draw in range(DRAWS):
        random = np.random.default_rng(draw)
        place = random.permuted(np.tile(np.arange(10), (40, 1)), axis=1).ravel()
        model = trained(plain[place < 2], y[place < 2], **QUICK)
        answers = [read(model, each[place >= 2]) for each in (plain, lit)]
        right = [first == y[place >= 2] for first, _, _ in answers]
        doubts.append([unknown.mean() for _, _, unknown in answers])
        pairs.append([right[0].mean(), right[1].mean(), right[0][160:].mean(), right[1][160:].mean()])
        if draw < 5:
            known = random.permutation(40)[y] < 30
            seen = known & (place < 5)
            _, similarity, unknown = read(trained(plain[seen], y[seen], validation="half"), plain[~seen])
            known = known[~seen]
            strangers.append([roc_auc_score(known, similarity), unknown[~known].mean(), unknown[known].mean()])
    show("two photos a person: plain, side-lit; the same for s21 to s40", pairs)
    show("of those, unknown: plain, side-lit", doubts)
    show("ten strangers: AUC, share unknown; share of the known who are unknown", strangers)
    show("validated", [trained(plain, y).summary.validation.accuracy.value])


def smiles() -> None:
    neutral, smiling = (
        np.array([measured(cv2.imread(str(folder / f"{mood}_front.jpg"))) for folder, _ in samples.london()])
        for mood in ("neutral", "smiling")
    )
    y = np.arange(len(neutral))
    first, _, unknown = read(trained(neutral, y), smiling)
    right = (first == y) & ~unknown
    show("London's smiles, right and not unknown: all, the unseen", [[right.mean(), right[samples.UNSEEN].mean()]])
    dim = [measured(samples.darkened(cv2.imread(str(folder / "smiling_front.jpg")))) for folder, _ in samples.london()]
    right = read(trained(neutral, y), np.array(dim))[0] == y
    by_tone = np.array_split(np.argsort([each["portrait"].mean() for each in neutral]), 4)
    show("in 30% of the light, by quarters from the darkest skin", [[right[some].mean() for some in by_tone]])


def traits() -> None:
    people = [(cv2.imread(str(folder / "neutral_front.jpg"), 0), points) for folder, points in samples.london()]
    for title, chosen, strength in (
        ("five traits", samples.TRAITS, 1),
        ("five others", samples.OTHER_TRAITS, 1),
        ("five others, half as strong again", samples.OTHER_TRAITS, 1.5),
    ):
        blocks = np.array(
            [[measured(samples.planted(*p, trait, strength)) for trait in chosen.values()] for p in people]
        )
        for size in (6, 2):
            y, results = np.arange(5 * size) % 5, []
            for draw in range(DRAWS):
                cohort = np.random.default_rng(draw).permutation(samples.UNSEEN.start)[: len(y)]
                model = trained(blocks[cohort, y], y, seed=draw, validation="half" if size == 6 else "k-fold")
                first, _, unknown = read(model, blocks[samples.UNSEEN].ravel())
                results.append([(first == np.arange(len(first)) % 5).mean(), unknown.mean()])
            show(f"{title}, {size} people a class: right, unknown", results)


if __name__ == "__main__":
    for part in (orl, smiles, traits):
        if part.__name__ in sys.argv or len(sys.argv) == 1 + len(GIVEN):
            part()
