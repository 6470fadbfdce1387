"""One picture from a camera or a file, decoded no further than judging needs."""

from dataclasses import dataclass

import cv2

from overread.arrays import Array
from overread.cases import File
from overread.location import without_location
from overread.modalities.face.finding import WORKING_SIDE
from overread.photos import read_colour, read_grey

_KEPT_SIDE = 2000  # a photo that must be encoded again is shrunk to under twice this


@dataclass(frozen=True)
class Frame:
    """A pixel of `grey` spans `scale` of the picture's own. A `still` has nothing to do with the frames around it."""

    number: int
    time_s: float
    grey: Array
    scale: float
    picture: File | Array
    still: bool = False

    @classmethod
    def of_file(cls, number: int, time_s: float, file: File, still: bool) -> "Frame":
        """Raises `Rejected` for what is not an image."""
        return cls(number, time_s, *read_grey(file, WORKING_SIDE, hasty=not still), File(file.name, file.read()), still)

    @classmethod
    def of_pixels(cls, number: int, time_s: float, bgr: Array) -> "Frame":
        return cls(number, time_s, cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), 1.0, bgr)

    def image(self, suffix: str = ".png") -> bytes:
        """The file that the frame came as, less its location, or else its pixels in this format."""
        if isinstance(self.picture, File):
            return without_location(self.picture.read())
        return cv2.imencode(suffix, self.picture)[1].tobytes()


def png(bgr: Array) -> bytes:
    return cv2.imencode(".png", bgr)[1].tobytes()


def pixels_of(image: bytes) -> tuple[Array, float]:
    """An image as upright BGR, and how many of its own pixels each of those spans."""
    rgb, (width, _) = read_colour(File("photo", image), _KEPT_SIDE)
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), width / rgb.shape[1]
