"""From a scene's mask to segments, each with a smooth centreline, sub-pixel radii and its geometry."""

from dataclasses import dataclass

import cv2
import numpy as np

from overread.arrays import Array
from overread.modalities.vessels import GROUPS
from overread.modalities.vessels.curves import evenly, smooth, tangents
from overread.modalities.vessels.field import smooth_inside
from overread.modalities.vessels.inputs import OwnMask
from overread.modalities.vessels.orders import order_from_disc, order_from_trunks
from overread.modalities.vessels.scene import Scene
from overread.modalities.vessels.shape import Narrowing, Shape, narrowing_of, shape_of
from overread.modalities.vessels.skeleton import thin
from overread.modalities.vessels.tree import Course, courses_of
from overread.modalities.vessels.walls import (
    Normals,
    half_depth_walls,
    lumen_radii,
    mask_walls,
    sampler,
    spline_sampler,
)

# In field diameters, so that the geometry does not depend on the camera's pixels.
_SHORTEST = 1 / 30
_GAP = 1 / 30
_NOISE = 1 / 60  # the wavelength under which a wiggle is noise
_TREND = 1 / 4  # and over which it is the vessel's course, or its taper
_LEAST_MEASURED = 0.25  # of a segment's points must show both walls


@dataclass(frozen=True)
class Segment:
    """In the frame's pixels. Radii that are not `measured`, as at junctions, are interpolated."""

    number: int
    path: Array
    radii: Array
    measured: Array
    kind: str | None
    order: int | None
    parent: int | None
    branching_angle_deg: float
    shape: Shape
    narrowing: Narrowing | None

    @property
    def group(self) -> str | None:
        name = f"{'arterioles' if self.kind == 'artery' else 'venules'}_{self.order}"
        return name if self.kind and name in GROUPS else None


def trace(scene: Scene, own: OwnMask | None) -> tuple[list[Segment], Array]:
    """The segments, longest first and numbered from 1, and the points of the whole skeleton."""
    skipped = None
    if disc := scene.disc:
        centre = (round(disc.centre.real), round(disc.centre.imag))
        skipped = cv2.circle(np.zeros(scene.inside.shape, np.uint8), centre, round(disc.radius), 1, -1) > 0
    skeleton = thin(scene.vessels > 0.5, _arteries(scene), skipped)
    pixels = (skeleton.points.imag.astype(int), skeleton.points.real.astype(int))
    votes = np.zeros(len(skeleton.points)) if scene.votes is None else scene.votes[pixels]
    least, gap = _SHORTEST * scene.field_diameter, _GAP * scene.field_diameter
    courses = courses_of(skeleton, votes, gap)
    courses = [c for c in courses if c.clear.sum() > 5 and len(c.points) > max(least, 5 * c.depths.mean())]
    if scene.disc:
        order_from_disc(courses, scene.disc, skeleton, gap)
    elif scene.is_angiogram:
        order_from_trunks(courses, skeleton, gap)
    return _measured(courses, scene, own) if courses else [], skeleton.points


def _arteries(scene: Scene) -> Array | None:
    """Where the vote is unsure it follows the vessels around, so that a flicker does not cut a vessel up."""
    if scene.votes is None:
        return None
    around = smooth_inside(scene.votes, scene.vessels > 0.5, _GAP * scene.field_diameter / 2)
    return np.asarray(cv2.GaussianBlur(scene.votes, (5, 5), 1) + 0.8 * around > 0)


def _measured(courses: list[Course], scene: Scene, own: OwnMask | None) -> list[Segment]:
    noise = max(8.0, _NOISE * scene.field_diameter)
    mask = sampler(own.vessels > 0, scene.frame.to_source) if own else sampler(scene.vessels)
    light = (spline_sampler if scene.is_angiogram else sampler)(scene.picture[..., 1])
    lines = [_rough(course, noise) for course in courses]
    rough = _normals(lines)
    # The network's mask is steadier than a photo's walls, and an angiogram's mask is cruder than its walls.
    walls = half_depth_walls(rough, light, mask, 1.0) if scene.is_angiogram and not own else mask_walls(rough, mask)
    lines = [_centred(line, both, noise) for line, both in zip(lines, _split(walls.T, lines), strict=True)]
    normals = _normals(lines)
    if own:
        radii = mask_walls(normals, mask).mean(axis=0)
    elif scene.is_angiogram:
        radii = lumen_radii(normals, light, mask, 1.0, np.concatenate([line.clear for line in lines]))
    else:
        radii = half_depth_walls(normals, light, mask, noise / 8).mean(axis=0)

    kept = [
        (course, line.path, its_radii, measured)
        for course, line, its_radii in zip(courses, lines, _split(radii, lines), strict=True)
        if (measured := line.clear & np.isfinite(its_radii)).sum() > max(4, _LEAST_MEASURED * len(line.path))
    ]
    kept.sort(key=lambda each: -len(each[1]))
    numbers = {id(each[0]): number for number, each in enumerate(kept, 1)}
    segments = []
    for course, path, its_radii, measured in kept:
        known = np.flatnonzero(measured)
        even = smooth(np.interp(np.arange(len(path)), known, its_radii[known]), noise)
        segments.append(
            Segment(
                number=numbers[id(course)],
                path=path,
                radii=even,
                measured=measured,
                kind=None if scene.votes is None or not course.vote else "artery" if course.vote > 0 else "vein",
                order=course.order,
                parent=numbers.get(id(course.parent)),
                branching_angle_deg=course.branching_angle_deg,
                shape=shape_of(path, even, _TREND * scene.field_diameter),
                narrowing=narrowing_of(even, measured) if scene.is_angiogram else None,
            )
        )
    return segments


@dataclass(frozen=True)
class _Line:
    path: Array
    radii: Array
    clear: Array


def _rough(course: Course, noise: float) -> _Line:
    """The skeleton without its ends, and bridged across junctions, where thinning bends it."""
    first, last = np.flatnonzero(course.clear)[[0, -1]]
    path, depths, clear = evenly(*(each[first : last + 1] for each in (course.points, course.depths, course.clear)))
    return _Line(
        smooth(path, max(noise, 4 * depths.mean()), clear + 0.01), smooth(depths, noise).clip(0.7), clear > 0.5
    )


def _centred(line: _Line, walls: Array, noise: float) -> _Line:
    """The line moved to midway between the walls."""
    found = line.clear & np.isfinite(walls).all(axis=1)
    left, right = np.where(found[:, None], walls, line.radii[:, None]).T
    path = smooth(line.path + 1j * tangents(line.path) * (left - right) / 2, noise, found + 0.02)
    path, radii, clear = evenly(path, smooth((left + right) / 2, noise).clip(0.7), line.clear)
    return _Line(path, radii, clear > 0.5)


def _normals(lines: list[_Line]) -> Normals:
    return Normals(
        np.concatenate([line.path for line in lines]),
        np.concatenate([1j * tangents(line.path) for line in lines]),
        np.concatenate([line.radii for line in lines]),
    )


def _split(values: Array, lines: list[_Line]) -> list[Array]:
    return np.split(values, np.cumsum([len(line.path) for line in lines])[:-1])
