"""Judge whether a picture is a fundus photo that can be measured, and how good a one.

The limits were set on the training splits, on blurred and darkened copies of them, and on pictures of other things.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from overread.arrays import Array
from overread.errors import Rejected
from overread.modalities.vessels.field import fit_within, resize
from overread.modalities.vessels.inputs import Source

_DARKEST = 25  # of 255
_SHARPNESS_DIAMETER_PX = 672
_BLURRED, _SHARP = 0.28, 0.6


@dataclass(frozen=True)
class Evidence:
    brightness: float  # the upper quartile of the brighter of red and green
    redness: float  # the share of the field that is neither blue nor green
    is_grey: bool
    contrast: float  # between green and its surroundings: 0.02 to 0.07 in a retina, 0.17 in a usual photo
    has_surround: bool
    has_disc: bool
    sureness: float  # the share of possible vessel pixels that the network is sure of
    reach: float  # of the largest tree, in field diameters
    coverage: float  # the share of the field that lies near a vessel
    sharpness: float  # the vessels' fine contrast against their coarse contrast

    @property
    def score(self) -> float:
        """From 0 to 1: how much of the field shows vessels, times how sharp they are."""
        return self.coverage * float(np.clip(self.sharpness / _SHARP, 0, 1))

    @property
    def is_fundus(self) -> bool:
        if self.has_disc:
            return self.redness > 0.5 and self.contrast < (0.2 if self.sureness > 0.4 else 0.11)
        framed = self.has_surround or self.sureness > 0.4
        return self.redness > 0.5 and self.contrast < 0.08 and framed and not self.is_grey

    @property
    def is_legible(self) -> bool:
        return self.sureness > 0.29 and self.reach > 0.5 and self.sharpness > _BLURRED


def gather(picture: Array, inside: Array, vessels: Array, contrast: float, diameter: float, has_disc: bool) -> Evidence:
    red, green, blue = picture[::4, ::4][inside[::4, ::4]].T.astype(float)
    mask = (vessels > 0.5).astype(np.uint8) * 255
    boxes = [
        cv2.boundingRect(each)[2:] for each in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    ]
    possible = vessels[vessels > 0.2]
    coarse, lit = fit_within(mask, 128) > 20, fit_within(inside.astype(np.uint8) * 255, 128) > 127
    gaps = cv2.distanceTransform((~coarse).astype(np.uint8), cv2.DIST_L2, 3)[lit]
    return Evidence(
        brightness=float(np.percentile(np.maximum(red, green), 75)),
        redness=float(np.mean(red + 5 >= np.maximum(0.8 * green, blue))),
        is_grey=is_grey(picture),
        contrast=contrast,
        has_surround=bool(inside.mean() < 0.95),
        has_disc=has_disc,
        sureness=float(np.mean(possible > 0.8)) if possible.size else 0.0,
        reach=max((abs(complex(*box)) for box in boxes), default=0) / diameter,
        coverage=float(np.mean(gaps < 4)),
        sharpness=_sharpness(picture[..., 1], mask, inside, _SHARPNESS_DIAMETER_PX / diameter),
    )


def is_grey(picture: Array) -> bool:
    """Whether an RGB picture is without colour, but for a caption or the noise of JPEG."""
    return bool(np.mean(np.ptp(picture[::16, ::16], axis=2) > 6) < 0.05)


def _sharpness(green: Array, mask: Array, inside: Array, zoom: float) -> float:
    size = (round(green.shape[1] * zoom), round(green.shape[0] * zoom))
    light = resize(green.astype(np.float32), size)
    away_from_edge = cv2.erode(resize(inside.astype(np.uint8), size), np.ones((21, 21), np.uint8)) > 0
    on = np.flatnonzero((resize(mask, size) > 127) & away_from_edge)
    fine, middle, coarse = (cv2.GaussianBlur(light, (0, 0), sigma).take(on) for sigma in (0.8, 2, 5))
    return float((middle - fine).sum() / max((coarse - middle).sum(), 1))


def fault(source: Source, evidence: Evidence) -> Rejected | None:
    if evidence.brightness < _DARKEST:
        return _too_dark(source)
    if not evidence.is_fundus:
        return not_a_fundus(source)
    if not evidence.is_legible:
        cause = "the photo is too blurred or hazy for its vessels to be measured. Focus it and take it again."
        return source.rejection("too-blurred", cause)
    return None


def blank(source: Source, survey: Array) -> Rejected:
    """Why a picture has no field of view."""
    return _too_dark(source) if np.percentile(survey, 90) < _DARKEST else not_a_fundus(source)


def not_a_fundus(source: Source) -> Rejected:
    cause = "this does not look like a fundus photo. Give a photo of the retina as the camera saved it."
    return source.rejection("not-a-fundus", cause)


def _too_dark(source: Source) -> Rejected:
    return source.rejection("too-dark", "the photo is too dark to measure. Take it again with more light.")
