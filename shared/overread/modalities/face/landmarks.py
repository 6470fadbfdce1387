"""Confirm a face in a window, and find its eyes, nose and mouth. Points are complex: x + iy."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from overread.arrays import Array
from overread.networks import session

SIDE = 64
# Where the network was trained to see the eyes, in a window that spans -1..1.
EYE_HALF_DISTANCE = 0.36
EYE_HEIGHT = -0.22


@dataclass(frozen=True)
class Window:
    """A turned square: `centre + axis * z` is the pixel at window position z."""

    centre: complex
    axis: complex


@dataclass(frozen=True)
class Face:
    """`points` are the eye on the photo's left, the other eye, the nose tip and the mouth."""

    points: Array
    log_odds: float

    @property
    def window(self) -> Window:
        """The window in which this face is level, centred and of standard size."""
        eyes, across = self.points[:2].mean(), self.points[1] - self.points[0]
        size = max(abs(across), 0.85 * abs(self.points[3] - eyes))
        axis = across / abs(across) * size / (2 * EYE_HALF_DISTANCE)
        return Window(eyes - 1j * EYE_HEIGHT * axis, axis)

    @property
    def turn(self) -> float:
        """How far the nose lies to one side, in eye distances."""
        return float(abs(((self.points[2] - self.points[:2].mean()) / (self.points[1] - self.points[0])).real))


class Pyramid:
    """A grey photo at halving sizes, so that a window of any size is sampled without aliasing."""

    def __init__(self, grey: Array) -> None:
        self.levels = [grey]

    def cut(self, window: Window, width: int, height: int) -> Array:
        """The window's pixels. Its axis spans half of `width`; past the photo, the edge repeats."""
        level = max(0, int(np.log2(2 * abs(window.axis) / width)))
        while len(self.levels) <= level:
            self.levels.append(cv2.pyrDown(self.levels[-1]))
        step = window.axis / width / 2**level  # at twice the resolution, to be averaged down
        start = window.centre / 2**level - step * complex(width - 0.5, height - 0.5)
        matrix = np.array([[step.real, -step.imag, start.real], [step.imag, step.real, start.imag]])
        fine = cv2.warpAffine(
            self.levels[level], matrix, (2 * width, 2 * height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE,
        )  # fmt: skip
        return cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA)


def standardised(windows: Array) -> Array:
    """(windows, 1, height, width) as the networks take them, from grey values between 0 and 1."""
    pixels = windows[:, None]
    return np.asarray((pixels - pixels.mean((2, 3), keepdims=True)) / (pixels.std((2, 3), keepdims=True) + 0.01))


def run_network(name: str, windows: Array, both_ways: bool = False) -> Array:
    """A row for each window's pixels, then with `both_ways` one for each mirror image."""
    pixels = standardised(windows.astype(np.float32) / 255)
    inputs = np.concatenate([pixels, pixels[..., ::-1]]) if both_ways else pixels
    return np.asarray(session("overread.modalities.face", name).run(None, {"window": inputs})[0], float)


def look(photo: Pyramid, windows: Sequence[Window], both_ways: bool = False) -> list[Face]:
    """What the network sees in each window; with `both_ways`, averaged with its mirror image."""
    if not windows:
        return []
    output = run_network("landmarks", np.array([photo.cut(window, SIDE, SIDE) for window in windows]), both_ways)
    log_odds, points = output[:, 0], output[:, 1::2] + 1j * output[:, 2::2]
    if both_ways:
        n = len(windows)
        log_odds = (log_odds[:n] + log_odds[n:]) / 2
        points = (points[:n] - points[n:, [1, 0, 2, 3]].conj()) / 2
    return [Face(w.centre + w.axis * p, odds) for w, p, odds in zip(windows, points, log_odds, strict=True)]
