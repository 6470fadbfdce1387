"""Slices to look at. The patient's left is on the left."""

from collections.abc import Sequence

import cv2
import numpy as np

from overread.arrays import Array
from overread.modalities.brain.grids import WORK, resample, transformed
from overread.modalities.brain.template import LEARNING, as_volume, template

Colour = tuple[int, int, int]  # blue, green, red
YELLOW, ORANGE, BLUE, WHITE = (60, 230, 250), (0, 110, 245), (240, 170, 60), (255, 255, 255)

_CHECKED_MM = ((0, -8), (1, -20), (2, 8))  # an axis, and the place on it
_LEVELS_MM = (-38, -22, -8, 6, 22, 44)
_SIDES = ("PA", "LR", "LR")


def _cut(volume: Array, axis: int, mm: float, zoom: int) -> Array:
    index = round((mm - WORK.affine[axis, 3]) / WORK.voxel_mm[axis])
    plane = np.rot90(np.take(volume, index, axis)).astype(np.float32)
    margin = max(WORK.shape) - len(plane)
    return cv2.resize(np.pad(plane, [(margin // 2, margin - margin // 2), (0, 0)]), None, fx=zoom, fy=zoom)


def _write(picture: Array, text: str, x: int, y: int, colour: Colour = WHITE) -> None:
    cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.42, colour, 1, cv2.LINE_AA)


def _tile(image: Array, axis: int, mm: float, zoom: int) -> Array:
    tile = cv2.cvtColor((255 * _cut(image, axis, mm, zoom)).clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR)
    for text, x in zip(_SIDES[axis], (4, tile.shape[1] - 14), strict=True):
        _write(tile, text, x, 14)
    return tile


def _legend(width: int, entries: Sequence[tuple[str, Colour]]) -> Array:
    strip, x = np.zeros((24, width, 3), np.uint8), 6
    for text, colour in entries:
        _write(strip, text, x, 16, colour)
        x += cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.42, 1)[0][0] + 16
    return strip


def _outlined(image: Array, outlines: Sequence[tuple[Array, Colour]]) -> Array:
    tiles = [_tile(image, axis, mm, 3) for axis, mm in _CHECKED_MM]
    for tile, (axis, mm) in zip(tiles, _CHECKED_MM, strict=True):
        for shares, colour in outlines:
            inside = (_cut(shares, axis, mm, 3) > 0.5).astype(np.uint8)
            cv2.drawContours(tile, cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0], -1, colour)
    return np.hstack(tiles)


def _png(*rows: Array) -> bytes:
    return cv2.imencode(".png", np.vstack(rows))[1].tobytes()


def _in_template(image: Array, title: str) -> list[Array]:
    _, grey, white = template().tissues
    row = _outlined(image, [(grey + white, ORANGE), (white, BLUE)])
    return [_legend(row.shape[1], [(title, WHITE), ("the template's brain", ORANGE), ("its white matter", BLUE)]), row]


def check_scan(image: Array, tissues: Array, normalised: Array) -> bytes:
    """The scan with what was found in it, above its elastic fit to the template. White matter is 1 in both."""
    outlines = [(tissues.sum(axis=0), YELLOW), (tissues[1] + tissues[2], ORANGE), (tissues[2], BLUE)]
    row = _outlined(0.75 * image, outlines)
    legend = [("As scanned:", WHITE), ("cranium", YELLOW), ("grey matter", ORANGE), ("white matter", BLUE)]
    return _png(_legend(row.shape[1], legend), row, *_in_template(0.75 * normalised, "In MNI152:"))


def check_map(grey: Array) -> bytes:
    return _png(*_in_template(grey, "The grey matter map:"))


def over_template(vector: Array, above: str, below: str, notes: Sequence[str] = ()) -> bytes:
    """A signed map: six axial levels, then three planes through its peak. `above` and `below` name its colours."""
    values = resample(as_volume(vector), LEARNING, WORK)
    peak = transformed(WORK.affine, np.array(np.unravel_index(abs(values).argmax(), values.shape)))
    values /= np.quantile(abs(vector), 0.998) or 1

    def row(cuts: Sequence[tuple[int, float]]) -> Array:
        tiles = [_tile(0.8 * template().t1, axis, mm, 2) for axis, mm in cuts]
        for tile, (axis, mm) in zip(tiles, cuts, strict=True):
            cut = _cut(values, axis, mm, 2)[..., None]
            strength = ((abs(cut) - 0.2) / 0.5).clip(0, 1)
            tile[:] = tile * (1 - strength) + strength * np.where(cut > 0, ORANGE, BLUE)
            _write(tile, f"{'xyz'[axis]} = {mm:.0f}", 4, len(tile) - 4)
        return np.hstack(tiles)

    levels, through_peak = row([(2, mm) for mm in _LEVELS_MM]), row(list(enumerate(peak)))
    text = np.zeros((len(levels), levels.shape[1] - through_peak.shape[1], 3), np.uint8)
    for line, note in enumerate(notes):
        _write(text, note, 20, 40 + 22 * line)
    return _png(_legend(levels.shape[1], [(above, ORANGE), (below, BLUE)]), levels, np.hstack([through_peak, text]))
