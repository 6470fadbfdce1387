"""Look at a fundus photo: frame it, segment its vessels, find its landmarks, and judge it."""

import cv2
import numpy as np

from overread.arrays import Array, probability
from overread.modalities.vessels import quality
from overread.modalities.vessels.field import (
    SURVEY_SIDE,
    find_field,
    fit_within,
    frame_of,
    inside_of,
    leans_left,
    local_contrast,
    resize,
)
from overread.modalities.vessels.inputs import Source
from overread.modalities.vessels.landmarks import Disc, find_landmarks
from overread.modalities.vessels.networks import log_odds
from overread.modalities.vessels.scene import Scene

# A field is measured at one of three diameters, so that cameras of like resolution are measured alike.
# Each entry is the least diameter in the photo, and the diameter that it is brought to.
_SCALES_PX = ((1050, 1408), (760, 896), (0, 640))
_LEAST_FIELD_PX = 240
_LEANING = 0.2  # log odds in favour of a vessel, which gave the best Dice on the training splits
_SPECK = 1 / 110  # in field diameters: the side of the smallest area that is kept


def look_at_fundus(source: Source) -> Scene:
    photo = source.frames[0] if source.frames.ndim == 4 else cv2.cvtColor(source.frames[0], cv2.COLOR_GRAY2RGB)
    survey = fit_within(photo, SURVEY_SIDE)
    mirrored = leans_left(survey)
    field = find_field(cv2.flip(survey, 1) if mirrored else survey)
    if field is None:
        raise quality.blank(source, survey)
    across = field.diameter * source.size[0]
    if across < _LEAST_FIELD_PX or field.diameter < 0.2:
        cause = f"the lit field is only {across:.0f} pixels across. Give a whole fundus photo at the camera's size."
        raise source.rejection("too-small", cause)
    diameter = next(brought for least, brought in _SCALES_PX if across >= least)
    frame = frame_of(field, source.size, diameter, mirrored)
    picture = frame.cut(photo)
    inside = inside_of(field, frame, picture)
    if inside.sum() < 0.25 * diameter**2:
        raise quality.not_a_fundus(source)
    vessels, votes, unit = _segment(picture, inside, diameter)
    disc, fovea = find_landmarks(picture, inside, diameter)
    evidence = quality.gather(picture, inside, vessels, unit, diameter, disc is not None)
    fault = quality.fault(source, evidence)
    if fault and not source.mask:
        raise fault
    known = not fault  # else the user's mask is measured, but the networks' answers are not trusted
    if own := source.mask:
        vessels = frame.cut(own.vessels).astype(np.float32) / 255
        if own.kinds is not None:
            votes, known = (frame.cut(own.kinds).astype(np.float32) - 128) / 128, True
    if fault:
        disc = fovea = None
    if mine := source.disc:
        disc = Disc(complex(frame.from_source(np.array(complex(mine.x, mine.y)))), mine.diameter / 2 * frame.zoom)
    return Scene(
        frame, picture, inside, across * frame.zoom, vessels, evidence.score, votes if known else None, disc, fovea
    )


def _segment(picture: Array, inside: Array, diameter: int) -> tuple[Array, Array, float]:
    """The chance of a vessel, the vote between vein and artery, and the photo's mean contrast."""
    contrast, unit = local_contrast(picture, inside, diameter)
    vessel, artery = log_odds("vessels", contrast)
    if diameter == _SCALES_PX[0][1]:  # at half the size the network sees twice as far along each vessel
        size = (inside.shape[1], inside.shape[0])
        artery = (artery + resize(log_odds("vessels", resize(contrast, (size[0] // 2, size[1] // 2)))[1], size)) / 2
    vessels = probability(vessel + _LEANING) * inside
    _, regions, stats, _ = cv2.connectedComponentsWithStats((vessels > 0.5).astype(np.uint8))
    specks = stats[:, cv2.CC_STAT_AREA] < (_SPECK * diameter) ** 2
    vessels[specks.take(np.asarray(regions, np.int32))] = 0.45
    return vessels, np.tanh(artery / 2), unit
