"""Random crops of a field, as other stains, microscopes and cameras would give them."""

import cv2
import numpy as np
from numpy.random import Generator

from training.cytology.fields import Field

SIDE = 160
USUAL_DIAMETER = 20  # px; the size of nucleus that the network's last map compares with
STEP = 8  # px; the unit of its pointers
_GRID = np.indices((SIDE, SIDE), np.float32)[::-1].transpose(1, 2, 0) - (SIDE - 1) / 2
_STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]], np.float32)  # Ruifrok's


def cut(field: Field, random: Generator, on_nucleus: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """A turned, stretched and bent crop; and for each pixel its cover, depth, pointer (x, y) and the field's scale."""
    far = random.random() < 0.14  # sizes that the network only has to recognise as wrong
    zoom = np.exp(random.uniform(-1.3, 1.4) if far else random.normal(-0.15, 0.25))
    turn, stretch = random.uniform(0, 7), np.exp(random.normal(0, 0.11))
    linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    linear = np.float32(np.diag([stretch, random.choice([-1, 1]) / stretch]) @ linear / zoom)
    size = np.array(field.labels.shape[::-1])
    centre = size * random.uniform(0.08, 0.92, 2)
    if on_nucleus and len(field.centres) > 1:
        centre = field.centres[random.integers(1, len(field.centres))] + random.normal(0, 35 / zoom, 2)
    bends = cv2.resize(np.float32(random.normal(0, random.uniform(0, 2.2), (7, 7, 2))), (SIDE, SIDE), None, 0, 0, 2)
    places = cv2.transform(_GRID + bends, np.c_[linear, centre])
    mirrored = abs(size - 1 - abs(size - 1 - abs(places))).astype(np.float32)
    signs = np.sign(places) * np.sign(size - 1 - abs(places))
    picture = field.picture if zoom > 0.6 else cv2.blur(field.picture, (3, 3))
    picture = cv2.remap(picture, mirrored, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    labels = cv2.remap(field.labels, mirrored, None, cv2.INTER_NEAREST)
    depth = cv2.remap(field.depth, mirrored, None, cv2.INTER_LINEAR)
    pointers = cv2.transform(np.float32((field.centres[labels] - mirrored) * signs), np.linalg.inv(linear) / STEP)
    scale = np.full_like(depth, np.log(field.diameter * zoom / USUAL_DIAMETER))
    return picture.astype(np.float32) / 255, np.dstack([np.float32(labels > 0), depth, pointers, scale])


def overlaid(one: tuple, other: tuple) -> tuple[np.ndarray, np.ndarray]:
    """Two smears on one slide, which makes more overlaps than either has."""
    return one[0] * other[0] / 0.92, np.where(other[1][..., :1] > 0, other[1], one[1])


def restain(picture: np.ndarray, random: Generator, grey: float) -> np.ndarray:
    """Other stains, exposure, focus, noise and JPEG, and with the chance `grey` no colour."""
    if random.random() < 0.8:
        stains = _STAINS + random.normal(0, 0.1, (3, 3)) * [[1], [1.3], [1]]
        stains *= np.exp(random.normal(0, [[0.25], [0.4], [0.3]]))
        mixing = np.linalg.inv(_STAINS) @ stains
        mixing = np.eye(3) + (mixing - np.eye(3)) * random.uniform(0.3, 1)
        density = cv2.transform(-cv2.log(picture + 0.02), np.float32(mixing.T * np.exp(random.normal(-0.05, 0.25))))
        picture = cv2.exp(-np.maximum(density, -0.02))
    if random.random() < 0.25:  # a camera's saturation and hue
        turned = np.eye(3) + random.normal(0, 0.25) * np.array([[0, 1, -1], [-1, 0, 1], [1, -1, 0]])
        picture = cv2.transform(picture, 1 / 3 + (turned - 1 / 3) * random.uniform(0.5, 1.7))
    if random.random() < grey:
        picture = cv2.transform(picture, np.tile(random.dirichlet([6, 10, 2]), (3, 1)))
    if random.random() < 0.4:
        blurred = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.5, 1.7))
        picture = cv2.addWeighted(picture, 1 - (share := random.choice([1, 1, -0.8])), blurred, share, 0)
    gains = np.exp(random.normal(0, 0.08) + random.normal(0, 0.025, 3) * (picture[..., 0] != picture[..., 1]).any())
    picture = cv2.transform(picture, np.c_[np.diag(gains), np.full(3, random.normal(0, 0.04))] * 255)
    if random.random() < 0.3:
        picture += random.standard_normal((SIDE, SIDE, 1), np.float32) * random.uniform(0, 7)
    picture = picture.clip(0, 255).astype(np.uint8)
    if random.random() < 0.2:
        saved = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(50, 95))])[1]
        picture = cv2.imdecode(saved, cv2.IMREAD_COLOR)
    return picture
