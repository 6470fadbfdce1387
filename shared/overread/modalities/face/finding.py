"""Find the faces in a photo: a Haar cascade proposes, and the landmark network decides."""

import threading
from collections.abc import Iterator

import cv2
import numpy as np
from cv2.data import haarcascades

from overread.arrays import Array
from overread.errors import WrongCall
from overread.modalities.face.landmarks import Face, Pyramid, Window, look

WORKING_SIDE = 1000  # photos are shrunk to under twice this
LEAST_EYE_DISTANCE_PX = 10

_BYSTANDER = 0.4  # a face under this share of the largest one's size is in the background
_QUICK_SIDE, _CAREFUL_SIDE = 200, 520  # the cascade sees faces of 20 px: 10% and 4% of the longer side
_WORTH_A_SECOND_LOOK = -3.0
_SURE = 3.0  # log odds
TILT = np.deg2rad(30)

_local = threading.local()


def find_faces(photo: Pyramid) -> list[Face]:
    """The faces of the first search that finds any, largest first."""
    if min(photo.levels[0].shape) > LEAST_EYE_DISTANCE_PX:
        for windows in _searches(photo.levels[0]):
            if faces := confirm(photo, windows):
                return faces
    return []


def confirm(photo: Pyramid, windows: list[Window]) -> list[Face]:
    """The faces in or near these windows, largest first."""
    faces = look(photo, windows)
    for least, both_ways in ((_WORTH_A_SECOND_LOOK, False), (0.0, True)):
        faces = look(photo, [face.window for face in distinct(faces, least)], both_ways)
    faces = [face for face in distinct(faces, _SURE) if _inside(face, photo.levels[0])]
    return sorted(faces, key=lambda face: -abs(face.window.axis))


def foreground(faces: list[Face]) -> list[Face]:
    """The faces that are not bystanders'."""
    return [face for face in faces if all(abs(face.window.axis) > _BYSTANDER * abs(f.window.axis) for f in faces)]


def face_at(photo: Pyramid, eyes: Array, scale: float) -> Face:
    """The face whose eyes someone has marked, in a picture `scale` times as large as `photo`."""
    eyes, (height, width) = eyes / scale, photo.levels[0].shape
    inside = all(0 <= eye.real < width and 0 <= eye.imag < height for eye in eyes)
    if not (inside and abs(eyes[1] - eyes[0]) >= LEAST_EYE_DISTANCE_PX):
        raise WrongCall(f"The marked eyes must lie in the photo, at least {LEAST_EYE_DISTANCE_PX} pixels apart.")
    windows = [Face(np.array([*each, *[each.mean()] * 2]), 0).window for each in (eyes, eyes[::-1])]
    seen, upside_down = look(photo, windows, both_ways=True)
    if upside_down.log_odds > max(seen.log_odds, 0 if eyes[0].real < eyes[1].real else -np.inf):
        seen, eyes = upside_down, eyes[::-1]  # they were marked in the other order
    return Face(np.array([*eyes, *seen.points[2:]]), seen.log_odds)


def _searches(grey: Array) -> Iterator[list[Window]]:
    """From the cheap and usual to the rare: upright, tilted, small, sideways with no EXIF tag, then unusual."""
    yield cascade(grey, _QUICK_SIDE, 0) + whole(grey, 0)
    yield [w for angle in (-TILT, TILT) for w in cascade(grey, _QUICK_SIDE, angle) + whole(grey, angle)]
    if max(grey.shape) > _QUICK_SIDE:
        yield cascade(grey, _CAREFUL_SIDE, 0)
    turns = (np.pi / 2, -np.pi / 2, np.pi)
    yield [w for angle in turns for w in cascade(grey, _QUICK_SIDE, angle) + whole(grey, angle)]
    yield sweep(grey)


def sweep(grey: Array) -> list[Window]:
    """Windows all over the photo, from its middle outwards, for a face too unusual for the cascade."""
    size, windows = complex(*grey.shape[::-1]), []
    for axis in np.array([0.25, 0.15]) * max(min(grey.shape), max(grey.shape) / 2):
        across, down = (np.arange(-n, n + 1) for n in (np.array([size.real, size.imag]) / axis - 1.6) // 1.2)
        windows += [Window(size / 2 + 0.6 * axis * complex(x, y), axis) for x in across for y in down]
    return sorted(windows, key=lambda window: abs(window.centre - size / 2))


def whole(grey: Array, angle: float) -> list[Window]:
    """The photo as a tight crop or a portrait, which the cascade tends to miss."""
    centre = complex(grey.shape[1] - 1, grey.shape[0] - 1) / 2
    return [Window(centre, share * min(grey.shape) * np.exp(1j * angle)) for share in (0.55, 0.36, 0.23)]


def cascade(grey: Array, side: int, angle: float) -> list[Window]:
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


def distinct(faces: list[Face], least_log_odds: float) -> list[Face]:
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
