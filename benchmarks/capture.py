"""Which of London's views the kiosk keeps, and whether it tells two people in a row apart.

./run python -m benchmarks.capture
"""

from itertools import combinations

import cv2
import numpy as np

from overread_capture.frames import Frame
from overread_capture.judging import Judge, Judgement
from overread_capture.visits import SAME_PERSON
from overread_runtime.stubs import capture_pb2 as pb
from tests import face_samples as samples

CHANGES = {
    "as published": lambda image: image,
    "30% of the light": samples.darkened,
    "10% of the light": lambda image: samples.darkened(image, 0.1),
    "lit from one side": samples.side_lit,
    "blurred by 2 px": lambda image: cv2.GaussianBlur(image, (0, 0), 2),
    "blurred by 4 px": lambda image: cv2.GaussianBlur(image, (0, 0), 4),
}


def judged(grey: np.ndarray) -> Judgement:
    return Judge()(Frame(0, 0, grey, 1, grey, still=True))


def kept(images: list) -> str:
    advice = [pb.Advice.Name(judged(image).advice) for image in images]
    return f"{advice.count('GOOD')} of {len(advice)}".ljust(12) + " ".join(sorted(set(advice) - {"GOOD"})).ljust(34)


def main() -> None:
    everyone = samples.london()
    for title, people in (("unseen", everyone[samples.UNSEEN]), ("seen", everyone[: samples.UNSEEN.start])):
        paths = [path for folder, _ in people for path in sorted(folder.glob("*.jpg"))]
        fronts, turned = ([cv2.imread(str(p), 0) for p in paths if ("front" in p.name) == f] for f in (True, False))
        for name, change in list(CHANGES.items())[: None if title == "unseen" else 1]:
            print(f"{title}, {name:20} frontal {kept([*map(change, fronts)])} turned {kept([*map(change, turned)])}")
        for name, trait in samples.ASYMMETRIES.items() if title == "unseen" else ():
            changed = [samples.planted(front, p, trait) for front, (_, p) in zip(fronts[::2], people, strict=True)]
            print(f"{title}, {name:20} frontal {kept(changed)}")
    fronts = [cv2.imread(str(folder / "neutral_front.jpg"), 0) for folder, _ in everyone]
    darkest = sorted(fronts, key=lambda grey: grey[220:280, 200:280].mean())[:12]
    print(f"the 12 darkest faces in 30% of the light: {kept([*map(samples.darkened, darkest)])}")
    neutral, smiling = (
        [judged(cv2.imread(str(folder / f"{mood}_front.jpg"), 0)).look for folder, _ in everyone]
        for mood in ("neutral", "smiling")
    )
    joined = [a.difference(b) <= SAME_PERSON for looks in (neutral, smiling) for a, b in combinations(looks, 2)]
    split = [a.difference(b) > SAME_PERSON for a, b in zip(neutral, smiling, strict=True)]
    print(f"across a cut, {sum(joined)} of {len(joined)} pairs of people share a visit;", end=" ")
    print(f"{sum(split)} of {len(split)} people who have begun to smile get a second one")


if __name__ == "__main__":
    main()
