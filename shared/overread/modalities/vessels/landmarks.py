"""Find the optic disc and the fovea in a framed fundus photo."""

from dataclasses import dataclass

import cv2
import numpy as np

from overread.arrays import Array, probability
from overread.modalities.vessels.field import local_contrast, resize
from overread.modalities.vessels.networks import log_odds

ZONE_B, ZONE_C = (2, 3), (2, 5)  # in disc radii from its centre: 0.5 to 1, and 0.5 to 2 diameters from its margin

_DIAMETER_PX = 320  # of the field, as the network was trained
_WIDER = 4  # its surroundings are wider than the disc
_SURE_DISC, _SURE_FOVEA = 0.8, 0.5
_DISC_RADII = (0.03, 0.2)  # in field diameters, for fields from about 90 down to 20 degrees
_FOVEA_RADII = (3, 8)  # from the disc's centre; it is 5 in a usual eye


@dataclass(frozen=True)
class Disc:
    centre: complex
    radius: float


def find_landmarks(picture: Array, inside: Array, diameter_px: float) -> tuple[Disc | None, complex | None]:
    """None for a landmark that is out of view, or that the network is unsure of."""
    zoom = _DIAMETER_PX / diameter_px
    size = (round(picture.shape[1] * zoom), round(picture.shape[0] * zoom))
    lit = resize(inside.astype(np.uint8) * 255, size) > 250
    if not lit[::2, ::2].any():
        return None, None
    discs, foveas = probability(
        log_odds("landmarks", local_contrast(resize(picture, size), lit, _WIDER * _DIAMETER_PX)[0])
    )

    def enlarged(point: complex) -> complex:
        return complex(
            (point.real + 0.5) * inside.shape[1] / size[0], (point.imag + 0.5) * inside.shape[0] / size[1]
        ) - (0.5 + 0.5j)

    disc = _disc(_blob(discs * lit, _SURE_DISC), lit)
    if disc:
        y, x = np.ogrid[: size[1], : size[0]]
        away = np.hypot(x - disc.centre.real, y - disc.centre.imag) / disc.radius
        foveas = foveas * ((away > _FOVEA_RADII[0]) & (away < _FOVEA_RADII[1]))
    fovea = _blob(foveas * lit, _SURE_FOVEA)
    return disc and Disc(enlarged(disc.centre), disc.radius / zoom), None if fovea is None else enlarged(_centre(fovea))


def _blob(chances: Array, sure: float) -> Array | None:
    """The chances in the weightiest region, unless that is faint or has a rival."""
    count, regions = cv2.connectedComponents((chances > 0.2).astype(np.uint8))
    weights = np.bincount(regions.ravel(), chances.ravel() ** 2)[1:]
    if count < 2 or weights.max() < 0.7 * weights.sum():
        return None
    blob = np.asarray(chances * (regions == weights.argmax() + 1))
    return blob if blob.max() > sure else None


def _centre(blob: Array) -> complex:
    moments = cv2.moments(blob)
    return complex(moments["m10"], moments["m01"]) / moments["m00"]


def _disc(blob: Array | None, lit: Array) -> Disc | None:
    """The circle of the blob's area, or where the field's edge cuts it, the circle through its free rim."""
    if blob is None:
        return None
    disc = Disc(_centre(blob), float(np.sqrt(blob.sum() / np.pi)))
    outlines, _ = cv2.findContours((blob > 0.5).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    x, y = max(outlines, key=len)[:, 0].T
    free = cv2.erode(lit.astype(np.uint8), np.ones((5, 5), np.uint8), borderValue=(0,))[y, x] > 0
    if free.mean() < 0.55:
        return None
    if free.mean() < 0.9:
        x, y = x[free], y[free]
        a, b, c = np.linalg.lstsq(np.column_stack([2 * x, 2 * y, np.ones(len(x))]), x**2 + y**2)[0]
        disc = Disc(complex(a, b), float(np.sqrt(c + a**2 + b**2)) + 0.5)
    round_enough = np.std(abs(x + 1j * y - disc.centre)) < 0.15 * disc.radius
    return disc if round_enough and _DISC_RADII[0] < disc.radius / _DIAMETER_PX < _DISC_RADII[1] else None
