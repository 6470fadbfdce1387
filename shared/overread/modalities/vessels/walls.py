"""Find a vessel's two walls along the normals of its centreline, to a fraction of a pixel."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates

from overread.arrays import Array

Sampler = Callable[[Array], Array]

_OUTWARDS = np.linspace(0, 1, 20)  # shares of a normal's reach
_BACKGROUND = slice(16, None)  # of those
_ROWS_AT_ONCE = 32000  # OpenCV's limit
_LEVELS = (0.5, 0.1, 0.25, 0.75, 0.9)  # of a shadow's depth
_BLURS_PX = np.arange(0.4, 2.5, 0.02)


def sampler(image: Array, place: Sampler | None = None) -> Sampler:
    """Bilinear samples of an image at a matrix of points, which `place` first moves onto the image's grid."""
    pixels = image.astype(np.float32)

    def sample(points: Array) -> Array:
        maps = (place(points) if place else points).astype(np.complex64).view(np.float32).reshape(*points.shape, 2)
        some = (maps[start : start + _ROWS_AT_ONCE] for start in range(0, len(maps), _ROWS_AT_ONCE))
        return np.vstack([cv2.remap(pixels, m, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for m in some])  # type: ignore[call-overload]

    return sample


def spline_sampler(image: Array) -> Sampler:
    """Slower, but the blur that it adds does not depend on where a point falls between pixels."""
    return lambda points: np.asarray(map_coordinates(image, (points.imag, points.real), np.float32, mode="nearest"))


@dataclass(frozen=True)
class Normals:
    """Unit `directions` across a vessel at its `centres`, where it has roughly these `radii`."""

    centres: Array
    directions: Array
    radii: Array

    @property
    def reach(self) -> Array:
        return 1.7 * self.radii + 3

    def profiles(self, sample: Sampler, part: slice = slice(None)) -> Array:
        """(2 sides, points, samples), from the centre outwards."""
        steps = (self.directions * self.reach).astype(np.complex64)[:, None] * _OUTWARDS[part].astype(np.float32)
        centres = self.centres.astype(np.complex64)[:, None]
        return np.stack([sample(centres + steps), sample(centres - steps)])


def mask_walls(normals: Normals, mask: Sampler) -> Array:
    """(2 sides, points) distances to where a mask falls through a half. NaN where it does not."""
    profiles = normals.profiles(mask)
    return _crossing(profiles - 0.5, np.zeros(profiles.shape[:2], int)) * normals.reach


def half_depth_walls(normals: Normals, light: Sampler, mask: Sampler, along_px: float) -> Array:
    """(2 sides, points) distances to half of the dark band's depth. A bright reflex down its middle does no harm."""
    return np.asarray(_walls(normals, light, mask, along_px, (0.5,))[0])


def lumen_radii(normals: Normals, light: Sampler, mask: Sampler, along_px: float, clear: Array) -> Array:
    """Radii in a projection, where a round lumen is 15% wider than its shadow is at half depth.

    The widths at five depths choose, for the whole picture, the blur and whether the shadows are round or flat.
    """
    seen = _walls(normals, light, mask, along_px, _LEVELS).mean(axis=1)
    usable = seen[:, clear & np.isfinite(seen).all(axis=0)]
    if not usable.size:
        return np.asarray(seen[0])
    # Noise is averaged out among points of like width, before it can hide the profile's shape.
    alike = np.array_split(usable[:, np.argsort(usable[0])], min(8, usable.shape[1]), axis=1)
    half, *others = np.array([np.median(each, axis=1) for each in alike]).T

    def misfit(shadow: Array) -> float:
        return float(abs(np.array([np.interp(half, shadow[1], row) for row in shadow[2:]]) - others).sum())

    best = min((blur * shadow for shadow in _shadows() for blur in _BLURS_PX), key=misfit)
    return np.asarray(np.interp(seen[0], best[1], best[0], left=np.nan, right=np.nan))


def _walls(normals: Normals, light: Sampler, mask: Sampler, along_px: float, levels: tuple[float, ...]) -> Array:
    profiles = gaussian_filter1d(normals.profiles(light), along_px, axis=1, truncate=2.5)
    background = profiles[..., _BACKGROUND].mean(axis=2)
    crowded = normals.profiles(mask, _BACKGROUND).max(axis=2) > 0.5  # by another vessel
    background = np.where(crowded, background[::-1], background)
    depth = background[..., None] - profiles
    inner = np.where((normals.radii / normals.reach)[:, None] >= _OUTWARDS, depth, -np.inf)
    deepest, floor = inner.argmax(axis=2), inner.max(axis=2, keepdims=True)
    walls = np.array([_crossing(depth - level * floor, deepest) * normals.reach for level in levels])
    return np.where(crowded.all(axis=0), np.nan, walls)


def _crossing(profiles: Array, start: Array) -> Array:
    """The share of the reach at which each profile first falls through zero after `start`."""
    falls = (profiles[..., :-1] > 0) & (profiles[..., 1:] <= 0) & (np.arange(len(_OUTWARDS) - 1) >= start[..., None])
    at = falls.argmax(axis=2)[..., None]
    before, after = (np.take_along_axis(profiles, at + step, 2)[..., 0] for step in (0, 1))
    found = falls.any(axis=2) & (np.take_along_axis(profiles, start[..., None], 2)[..., 0] > 0)
    return np.where(found, (at[..., 0] + before / np.maximum(before - after, 1e-9)) * _OUTWARDS[1], np.nan)


@cache
def _shadows() -> list[Array]:
    """For each shape under a blur of 1, rows of the true radius and of the shadow's half width at each level."""
    step = 0.04
    radii, across = np.geomspace(0.7, 120, 80)[:, None], np.arange(0.5, 3200) * step
    tables = []
    for shape in (np.sqrt(np.maximum(0, 1 - (across / radii) ** 2)), np.clip((radii - across) / step + 0.5, 0, 1)):
        shadows = gaussian_filter1d(shape, 1 / step, axis=1)
        widths = [np.interp([-level for level in _LEVELS], -row / row[0], across) for row in shadows]
        tables.append(np.hstack([radii, widths]).T)
    return tables
