"""Tell whether the person before the camera is still the same one.

Within a visit the hair, the collar and the light stay as they are, so unlike a model this looks at the whole head.
"""

from dataclasses import dataclass

import numpy as np

from overread.arrays import Array, unit_rows
from overread.modalities.face.landmarks import Face, Pyramid, Window
from overread.modalities.face.portrait import HEIGHT, WIDTH
from overread.modalities.face.texture import evenly_lit, hog, lbp

_HEAD = 1.4  # in a face window's axes
_STRANGERS_LBP, _STRANGERS_HOG = 0.085, 0.041  # one minus the cosine, for two typical people in one studio
_PER_DEGREE = 0.012  # what a turn of the head adds
_UNCHANGED = 0.98  # a correlation; two people reach 0.9
_ALL = np.ones((HEIGHT, WIDTH), np.float32)


@dataclass(frozen=True)
class Look:
    texture: Array
    yaw_deg: float

    @classmethod
    def of(cls, photo: Pyramid, face: Face, yaw_deg: float) -> "Look":
        contrast = evenly_lit(photo.cut(Window(face.window.centre, _HEAD * face.window.axis), WIDTH, HEIGHT), _ALL)
        parts = (lbp(contrast, _ALL) / np.sqrt(_STRANGERS_LBP), hog(contrast, _ALL) / np.sqrt(_STRANGERS_HOG))
        return cls(np.concatenate(parts) / 2, yaw_deg)

    def difference(self, other: "Look") -> float:
        """About 1 between two people, and 0.2 between one person's neutral face and their smile."""
        return float(((self.texture - other.texture) ** 2).sum() - _PER_DEGREE * abs(self.yaw_deg - other.yaw_deg))


class Looks:
    """Gives the last look again for as long as the `middle` of the face is as it was then."""

    def __init__(self) -> None:
        self._last: tuple[Array, Look] | None = None

    def of(self, photo: Pyramid, face: Face, middle: Array, yaw_deg: float) -> Look:
        [pixels] = unit_rows(middle[None] - middle.mean())
        if self._last is None or pixels @ self._last[0] < _UNCHANGED:
            self._last = pixels, Look.of(photo, face, yaw_deg)
        return self._last[1]
