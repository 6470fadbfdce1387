"""Snakes (Kass, Witkin and Terzopoulos, 1988): contours that forces in the image move and their own stiffness holds.

`settle` brings a rough outline to its nucleus. `sharpen` then gives every contour its sub-pixel detail.
The constants were chosen on the network's training fields and on drawn shapes.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from overread.arrays import Array, probability
from overread.modalities.cytology import contours as c
from overread.modalities.cytology.network import Lens, Maps

_STEPS = 16
_PACE = 0.1  # of the radius, at full force
# The forces that hold a point back when it has strayed by a radius. A hand errs more in place and size than in shape.
_SPRING = 4.5
_LOOSE_SPRING = 1.3
_FORCE_WAVES, _SHAPE_WAVES, _LOOSE_WAVES = 6, 11, 1.5
_GAIN = 0.7  # on the network's log odds
_SURE = 3  # log odds. The edge of a fainter nucleus is looked for at a lower level.
_SEEN = (0.03, 0.15)  # the network's probability inside, over which it takes over from darkness
_OWN = 0.7  # radii from the outline's middle, to which its nucleus's pixels point
_LEAST_CONTRAST = 4  # grey levels

_ACROSS = np.arange(-3, 4, dtype=np.float32)  # zoomed px along the normal
_BETWEEN = (_ACROSS[1:] + _ACROSS[:-1]) / 2
_NEARNESS = np.exp(-np.square(_BETWEEN / 1.8) / 2)
_DETAIL, _DETAIL_PX = 0.5, 6
_CRISP = 10  # an edge's contrast over its unevenness
# Wavelengths in px: of the ripple that pixels leave on a crisp edge, and of the corners that they blunt.
_SHADED, _STEPPED = (2, 8), (7, 14)
_UNBLUNTING = 0.5


def settle(rough: Array, maps: Maps, grey: Array, lens: Lens) -> Iterator[Array]:
    """Each step of the snakes, in pixels of the field, which `maps` sees through `lens`.

    A point moves out while it is in a nucleus that points to the outline's middle, and else in.
    Where the network sees no nucleus, the force is the point's darkness between those of the inside and the outside.
    """

    def odds(points: Array) -> Array:
        return c.sample(maps.odds, lens.from_field(points) - maps.corner)

    def pointed_to(points: Array) -> Array:
        cells = (lens.from_field(points) - maps.corner) / 2 - 0.25 - 0.25j
        return np.asarray(c.sample(maps.centres, cells).view(np.complex64)[..., 0])

    middles, radii = c.centroids(rough)[:, None], c.radii(rough)[:, None]
    within, around = (
        np.hstack([middles + factor * (rough[:, ::4] - middles) for factor in factors])
        for factors in ((0.3, 0.5, 0.7), (1.35, 1.6))
    )
    trust = _ramp(probability(odds(within)).mean(axis=1, keepdims=True), *_SEEN)
    level = np.minimum(_medians(odds(within)) - _SURE, 0) / 2
    targets = pointed_to(within)
    target = _medians(targets.real) + 1j * _medians(targets.imag)
    reach = _OWN * radii * lens.zoom + _medians(abs(targets - target))
    inner, outer = _medians(c.sample(grey, within)), _medians(c.sample(grey, around))
    contrast = np.where(abs(outer - inner) < _LEAST_CONTRAST, np.inf, outer - inner)
    snakes, strayed = rough, np.zeros(rough.shape)
    for step in range(_STEPS):
        its_own = 1 - _ramp(abs(pointed_to(snakes) - target) / reach, 0.6, 1.4)
        by_network = 2 * probability(_GAIN * (odds(snakes) - level)) * its_own - 1
        by_darkness = ((inner + outer - 2.0 * c.sample(grey, snakes)) / contrast).clip(-1, 1)
        loose = c.stiffened(strayed, _LOOSE_WAVES)
        force = trust * by_network + (1 - trust) * by_darkness - _SPRING * (strayed - loose) - _LOOSE_SPRING * loose
        move = c.stiffened(force, _FORCE_WAVES) * _PACE * min(1, 2 - 2 * step / _STEPS)
        strayed += move
        snakes = c.evenly(c.stiffened(snakes + move * radii * c.normals(snakes), _SHAPE_WAVES))
        yield snakes


def _medians(values: Array) -> Array:
    return np.asarray(np.median(values, axis=1, keepdims=True))


def _ramp(values: Array, low: float, high: float) -> Array:
    return np.asarray(((values - low) / (high - low)).clip(0, 1))


@c.batched
def sharpen(contours: Array, grey: Array, zoom: float) -> Array:
    """Move each point towards the edge in the picture itself.

    A crisp edge is followed all the way. A nucleus in tissue, whose edge is blurred and whose chromatin is uneven,
    keeps its size and takes only some of the edge's shape.
    """
    if not len(contours):
        return contours
    normals, unit = c.normals(contours), 1 / zoom
    profiles = c.sample(grey, contours[:, ::2, None] + normals[:, ::2, None] * unit * _ACROSS).astype(np.float32)
    rises = np.square(np.diff(profiles).clip(0)) * _NEARNESS
    strength = rises.sum(axis=2)
    shifts = np.repeat(rises @ _BETWEEN / (strength + strength.mean(axis=1, keepdims=True) / 4 + 1e-3), 2, axis=1)
    shifts = c.stiffened(shifts - shifts.mean(axis=1, keepdims=True), c.perimeters(contours) / unit / _DETAIL_PX)
    sharp = c.evenly(contours + _DETAIL * unit * shifts * normals)
    middles = contours.mean(axis=1, keepdims=True)
    inner, outer = c.sample(grey, (middles + contours[:, ::2]) / 2), profiles[..., -1]
    dark, light = _medians(inner), _medians(outer)
    unevenness = abs(inner - dark).mean(axis=1, keepdims=True) + _medians(abs(outer - light))
    if len(crisp := np.flatnonzero(light - dark > _CRISP * (unevenness + 0.5))):
        sharp[crisp] = _halfway(contours[crisp], grey, dark[crisp], light[crisp], unit)
    return sharp


def _halfway(contours: Array, grey: Array, dark: Array, light: Array, unit: float) -> Array:
    """The nearest line on which the brightness is halfway between the inside's and the outside's."""
    for reach in (3 * unit, 3 * unit, 1.5, 0.75):
        normals, offsets = c.normals(contours), np.linspace(-reach, reach, 9)
        profiles = c.sample(grey, contours[..., None] + normals[..., None] * offsets, cv2.INTER_CUBIC)
        above = profiles - (dark + light)[..., None] / 2
        before, after = above[..., :-1], above[..., 1:]
        crosses = (before <= 0) & (after > 0)
        places = (
            offsets[:-1] + np.divide(before, before - after, np.full(before.shape, np.inf), where=crosses) * reach / 4
        )
        shifts = np.take_along_axis(places, abs(places).argmin(axis=2)[..., None], axis=2)[..., 0]
        contours = c.evenly(contours + np.where(np.isinf(shifts), 0, shifts) * normals)
    # An edge with no grey pixels is a staircase, whose steps are not the shape's.
    shades = (c.sample(grey, contours, cv2.INTER_NEAREST) - dark) / (light - dark)
    stepped = (abs(shades - 0.5) > 0.42).mean(axis=1, keepdims=True) > 0.9
    ripples, corners = (c.perimeters(contours)[:, None] / np.where(stepped, _STEPPED, _SHADED)).T
    smooth = c.stiffened(contours, ripples)
    return np.asarray(smooth + _UNBLUNTING * (smooth - c.stiffened(smooth, corners)))
