"""Random training windows for the outline network: London's people, reshaped, turned and photographed again.

Points are complex, in the landmark network's window, where the eyes are near -0.36 - 0.22i and 0.36 - 0.22i.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
import windows
from train import LONDON_TRAINING_PEOPLE, SCENERY

from overread.modalities.face.finding import find_faces
from overread.modalities.face.landmarks import Pyramid, Window
from overread.modalities.face.outline import MIRRORED, REACH, SIDE, TEMPLATE_POINTS

CANVAS, CANVAS_REACH = 168, 2.0
THREE_QUARTER = 0.75  # radians; the set names its views, and does not measure them
_WALL = 0.77  # the studio's wall and the white shirts are lighter than this
_ORDER = np.array([TEMPLATE_POINTS.index(point) for point in (18, 22, 23, 27, 54, 60, 87, 93)])

random = np.random.default_rng(0)


@dataclass(frozen=True)
class Portrait:
    """`trust` weighs each point's error. A turned view has no points, so its trust is 0."""

    canvas: np.ndarray
    points: np.ndarray
    trust: np.ndarray
    yaw: float


def grid(side: int, reach: float) -> np.ndarray:
    axis = ((np.arange(side) + 0.5) / side * 2 - 1) * reach
    return (axis[None, :] + 1j * axis[:, None]).astype(np.complex64)


def pixels_of(points: np.ndarray, side: int = CANVAS) -> np.ndarray:
    at = (points / CANVAS_REACH + (1 + 1j)) * side / 2 - (0.5 + 0.5j)
    return np.stack([at.real, at.imag], axis=-1).astype(np.float32)


def canvas_of(path: Path, side: int) -> tuple[np.ndarray, Window] | None:
    photo = Pyramid(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
    for face in find_faces(photo)[:1]:
        return photo.cut(Window(face.window.centre, CANVAS_REACH * face.window.axis), side, side), face.window
    return None


def views_of(person: Path, template: np.ndarray, side: int) -> list[Portrait]:
    """The published points on the neutral front, carried by optical flow to the smiling one, and the turned views."""
    (neutral, window), (smiling, _) = (canvas_of(person / f"{mood}_front.jpg", side) for mood in ("neutral", "smiling"))
    template = (template - window.centre) / window.axis
    points = template[list(TEMPLATE_POINTS)]
    flow = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_MEDIUM)
    flow.setFinestScale(0)

    def carried(points: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        moves = cv2.remap(flow.calc(start, end, None), pixels_of(points, side)[None], None, cv2.INTER_LINEAR)[0]
        return points + (moves[:, 0] + 1j * moves[:, 1]) * 2 * CANVAS_REACH / side

    moved = carried(points, neutral, smiling)
    returns = np.abs(carried(moved, smiling, neutral) - points) < 0.015
    views = [Portrait(neutral, points, np.ones(len(points)), 0)] * 5
    views += [Portrait(smiling, moved, 0.7 * returns, 0)] * 3
    for path in sorted(person.glob("*_*t_*.jpg")):
        if found := canvas_of(path, side):
            yaw = THREE_QUARTER * (-1 if "left" in path.name else 1) * (1.5 if "profile" in path.name else 1)
            views.append(Portrait(found[0], points, np.zeros(len(points)), yaw))
    return views


def load(faces: Path, scenery: Path, side: int) -> tuple[list[Portrait], list[np.ndarray]]:
    """The training people's views, and backgrounds."""
    table = np.loadtxt(faces / "london/landmarks_neutral_front.csv", delimiter=",", skiprows=1)
    views = [
        view
        for row in table[:LONDON_TRAINING_PEOPLE]
        for view in views_of(faces / f"london/{int(row[0]):03}", row[1::2] + 1j * row[2::2] - (0.5 + 0.5j), side)
    ]
    size = (side + 132,) * 2
    return views, [cv2.resize(cv2.imread(str(scenery / name), 0), size) / np.float32(255) for name in SCENERY]


def dressed(portrait: Portrait, scenery: list[np.ndarray]) -> Portrait:
    """Before another background, perhaps with darker skin, glasses, a beard or a fringe."""
    side = len(portrait.canvas)
    image, at = portrait.canvas.astype(np.float32) / 255, grid(side, CANVAS_REACH)
    if random.random() < 0.65:
        wall = cv2.dilate(image, np.ones((3, 3))) > _WALL
        if portrait.yaw:
            wall &= np.abs(at.real + 0.3 * portrait.yaw + 0.7j * at.imag) > 0.7
        else:
            skin = cv2.convexHull(pixels_of(portrait.points, side).round().astype(np.int32))
            wall &= cv2.fillConvexPoly(np.zeros(wall.shape, np.uint8), skin, 1) == 0
        scene = scenery[random.integers(len(scenery))]
        x, y = random.integers(len(scene) - side, size=2)
        scene = random.random() * (1 + random.uniform(0, 1.5) * (scene[y : y + side, x : x + side] - 0.5))
        image += cv2.GaussianBlur(wall.astype(np.float32), (0, 0), 0.7) * (scene - image)
    four = portrait.points[_ORDER].reshape(4, 2).mean(axis=1).astype(np.complex64)
    parts = (image[None, None], at[None, None], four[None, :, None, None])
    return replace(portrait, canvas=windows.dress(*map(torch.tensor, parts))[0, 0].float().numpy())


def window_of(portrait: Portrait) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[float]]:
    """A window, its points from -1 to 1, their trust, and the head's yaw and pitch."""
    points, frontal = portrait.points, portrait.yaw == 0
    turn = np.exp(random.normal(0, 0.07) + 1j * random.normal(0, 0.06))
    shift, stretch = random.normal(0, 0.05, 2) @ (1, 1j), random.normal(0, 0.03)
    pose = random.uniform(-1, 1, 2) @ (0.5, 0.35j) * random.choice([0, 0.4, 1]) * (1 if frontal else 0.3)
    # Traits and asymmetries: bumps on the face, of which some have a mirrored twin. None is a turn of the head.
    places = random.choice(points, 5) + random.normal(0, 0.06, (5, 2)) @ (1, 1j)
    widths = random.uniform(0.12, 0.45, 5)
    pushes = np.sqrt(widths) * (random.normal(0, 0.06, (5, 2)) @ (1, 1j))
    places, widths = np.append(places, -places.conj()), np.tile(widths, 2)
    pushes = np.append(pushes, -pushes.conj() * (random.random(5) < 0.55)) * random.choice([0.3, 1])
    narrowed = random.uniform(-0.16, 0.16) * (random.random() < 0.3)  # one half of the face is the smaller
    nose = points[_ORDER[4:6]].mean()

    def source(window: np.ndarray) -> np.ndarray:
        at = window * turn + shift
        at = at + stretch * at.conj()
        unturned = at
        for _ in range(3):  # a turning head moves each point by its depth: a dome for the face, a ridge for the nose
            x, y = unturned.real, unturned.imag
            depth = 0.75 * np.exp(-((x**2 / 0.62 + y**2 / 2.6) ** 1.5)) - 0.62
            ridge = ((x - nose.real) / 0.2) ** 2 + ((y - nose.imag) / np.where(y < nose.imag, 0.4, 0.14)) ** 2
            unturned = (unturned + at - pose * (depth + 0.25 * np.exp(-ridge))) / 2
        at = unturned + narrowed * np.abs(unturned.real) * np.clip(unturned.imag + 0.8, 0.3, 1)
        return at + np.exp(-(np.abs(at[..., None] - places) ** 2) / widths**2) @ pushes

    seen = points.copy()
    for _ in range(8):
        seen += 0.8 * (points - source(seen)) / turn
    at = cv2.resize(pixels_of(source(grid(SIDE // 3, REACH))), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    if random.random() < 0.25:  # a tight photo, past whose edge the pixels repeat
        low, high = pixels_of(np.array([-1 - 1.1j, 1 + 1.2j]) + random.uniform(-0.2, 0.2, (2, 2)) @ (1, 1j))
        at = at.clip(low, high)
    image = rephotographed(cv2.remap(portrait.canvas, at, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))
    yaw, trust = portrait.yaw + pose.real, portrait.trust
    if random.random() < 0.5:
        image, seen, trust, yaw = image[:, ::-1], -seen.conj()[MIRRORED], trust[MIRRORED], -yaw
    return image, np.column_stack([seen.real, seen.imag]) / REACH, trust, [yaw, pose.imag]


def rephotographed(image: np.ndarray) -> np.ndarray:
    """Shading, gamma, blur and noise."""
    light = random.normal(0, random.uniform(0, 0.2), (5, 5))
    light += random.uniform(-0.9, 0.9) * np.tanh(np.linspace(-2, 2, 5)) * (random.random() < 0.4)
    image = image.clip(1e-3, 1) * np.exp(cv2.resize(light.astype(np.float32), image.shape, None, 0, 0, cv2.INTER_CUBIC))
    image = cv2.GaussianBlur(image.clip(max=1.1) ** random.uniform(0.55, 1.7), (0, 0), 0.3 + 1.5 * random.random() ** 3)
    return image + 0.04 * random.random() ** 3 * random.standard_normal(image.shape, np.float32)
