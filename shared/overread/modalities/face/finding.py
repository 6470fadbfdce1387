"""Find the faces in a photo: a Haar cascade proposes, and the landmark network decides."""

import threading
from collections.abc import Iterator

import cv2
import numpy as np
from cv2.data import haarcascades

from overread.arrays import Array
from overread.modalities.face.landmarks import Face, Pyramid, Window, look

_QUICK_SIDE, _CAREFUL_SIDE = 200, 520  # the cascade sees faces of 20 px: 10% and 4% of the longer side
_WORTH_A_SECOND_LOOK = -3.0
_SURE = 3.0  # log odds
_TILT = np.deg2rad(30)

_local = threading.local()


def find_faces(photo: Pyramid) -> list[Face]:
    """The faces of the first search that finds any, largest first."""
    for windows in _searches(photo.levels[0]):
        faces = look(photo, windows)
        for least, both_ways in ((_WORTH_A_SECOND_LOOK, False), (0.0, True)):
            faces = look(photo, [face.window for face in _distinct(faces, least)], both_ways)
        if faces := [face for face in _distinct(faces, _SURE) if _inside(face, photo.levels[0])]:
            return sorted(faces, key=lambda face: -abs(face.window.axis))
    return []


def _searches(grey: Array) -> Iterator[list[Window]]:
    """From the cheap and usual to the rare: upright, tilted, small, then sideways with no EXIF tag."""
    yield _cascade(grey, _QUICK_SIDE, 0) + _whole(grey, 0)
    yield [w for angle in (-_TILT, _TILT) for w in _cascade(grey, _QUICK_SIDE, angle) + _whole(grey, angle)]
    if max(grey.shape) > _QUICK_SIDE:
        yield _cascade(grey, _CAREFUL_SIDE, 0)
    turns = (np.pi / 2, -np.pi / 2, np.pi)
    yield [w for angle in turns for w in _cascade(grey, _QUICK_SIDE, angle) + _whole(grey, angle)]


def _whole(grey: Array, angle: float) -> list[Window]:
    """The photo as a tight crop or a portrait, which the cascade tends to miss."""
    centre = complex(grey.shape[1] - 1, grey.shape[0] - 1) / 2
    return [Window(centre, share * min(grey.shape) * np.exp(1j * angle)) for share in (0.55, 0.36, 0.23)]


def _cascade(grey: Array, side: int, angle: float) -> list[Window]:
    """The cascade's proposals for faces that lean by `angle`."""
    if not hasattr(_local, "cascade"):
        _local.cascade = cv2.CascadeClassifier(haarcascades + "haarcascade_frontalface_alt2.xml")
    height, width = grey.shape
    scale = min(1.0, side / max(height, width))
    small = cv2.resize(grey, (max(1, round(width * scale)), max(1, round(height * scale))), None, 0, 0, cv2.INTER_AREA)
    cos, sin = abs(np.cos(angle)), abs(np.sin(angle))
    size = (round(scale * (width * cos + height * sin)) + 1, round(scale * (width * sin + height * cos)) + 1)
    turn = np.exp(1j * angle)
    start = complex(*small.shape[::-1]) / 2 - turn * complex(*size) / 2
    matrix = np.array([[turn.real, -turn.imag, start.real], [turn.imag, turn.real, start.imag]])
    level = cv2.warpAffine(small, matrix, size, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE)
    boxes = _local.cascade.detectMultiScale(level, scaleFactor=1.2, minNeighbors=1)
    return [
        Window((start + turn * complex(x + w / 2, y + h / 2)) / scale, turn * 0.55 * w / scale) for x, y, w, h in boxes
    ]


def _distinct(faces: list[Face], least_log_odds: float) -> list[Face]:
    """The surest look at each face."""
    kept: list[Face] = []
    for face in sorted(faces, key=lambda face: -face.log_odds):
        window = face.window
        apart = (abs(window.centre - k.window.centre) > 0.7 * abs(k.window.axis) for k in kept)
        if face.log_odds >= least_log_odds and all(apart):
            kept.append(face)
    return kept


def _inside(face: Face, grey: Array) -> bool:
    return all(0 <= point.real < grey.shape[1] and 0 <= point.imag < grey.shape[0] for point in face.points)
