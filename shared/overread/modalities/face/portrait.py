"""The aligned face: where it is cut from the photo, and the mask that hides hair, clothes and background."""

import cv2
import numpy as np

from overread.arrays import Array
from overread.modalities.face.landmarks import Face, Window
from overread.modalities.face.outline import places

WIDTH, HEIGHT = 64, 80  # of the pixels that are compared; the crop that people see is twice that

# In face sizes, which are about one eye distance: from forehead to chin, and short of the ears.
_HALF_WIDTH, _CENTRE_BELOW_EYES = 1.05, 0.4
_EDGE = places(
    "forehead", "high hairline", "hairline", "side hairline", "low hairline", "temple", "cheek", "earlobe",
    "jaw angle", "jaw", "lower jaw", "chin side", "chin",
)  # fmt: skip
_MARGIN = 0.94  # of the outline's size, since it may be a pixel off

_y, _x = np.meshgrid(np.linspace(-1, 1, HEIGHT), np.linspace(-1, 1, WIDTH), indexing="ij")
FADE = np.clip((1.1 - np.hypot(_x, _y)) / 0.2, 0, 1).astype(np.float32)
OVAL = np.clip((1.05 - np.hypot(_x / 0.9, _y)) / 0.1, 0, 1).astype(np.float32)
_CLEAR_OF_HAIR = cv2.resize(np.maximum(OVAL, np.clip(4 * _y, 0, 1)).astype(np.float32), None, fx=2, fy=2)


def window_of(face: Face) -> Window:
    eyes, across = face.points[:2].mean(), face.points[1] - face.points[0]
    # Eye distance shrinks when the head turns and the mouth's distance when it nods; the mean is steadier.
    axis = across / abs(across) * (abs(across) + 0.9 * abs(face.points[3] - eyes)) / 2
    return Window(eyes + 1j * _CENTRE_BELOW_EYES * axis, _HALF_WIDTH * axis)


def in_pixels(points: Array, zoom: int) -> Array:
    """Points of the window, as pixels of a crop that is `zoom` times WIDTH wide."""
    return np.asarray(zoom * (points * WIDTH + complex(WIDTH, HEIGHT)) / 2 - (0.5 + 0.5j))


def skin_mask(outline: Array) -> Array:
    """From 0 to 1 for each pixel of the larger crop: inside the jaw and the hairline, and clear of a fringe's sides."""
    edge = in_pixels(_MARGIN * outline[_EDGE], 2)
    hull = cv2.convexHull(np.round(16 * np.column_stack([edge.real, edge.imag])).astype(np.int32))
    inside = cv2.fillConvexPoly(np.zeros((2 * HEIGHT, 2 * WIDTH), np.float32), hull, (1,), shift=4)
    return np.asarray(np.clip(2 * cv2.GaussianBlur(inside, (0, 0), 1.5) - 1, 0, 1) * _CLEAR_OF_HAIR)


def masked(crop: Array, mask: Array) -> Array:
    """The crop, with the face's own mean grey in place of all else."""
    grey = (crop * mask).sum() / max(mask.sum(), 1)
    return np.asarray((grey + mask * (crop - grey)).round(), np.uint8)


def halved(image: Array) -> Array:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
