"""Closed contours as rows of complex points, x + iy, with pixels' centres at whole numbers.

All have the same number of points and a positive area, so that thousands are worked on at once.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Concatenate, ParamSpec

import cv2
import numpy as np

from overread.arrays import Array

P = ParamSpec("P")

POINTS = 128
NONE: Array = np.empty((0, POINTS), complex)
CIRCLE: Array = np.exp(2j * np.pi * np.arange(POINTS) / POINTS)

_AT_ONCE = 500  # contours, whose samples then fit the processor's cache


def batches(count: int) -> Iterator[slice]:
    return (slice(start, start + _AT_ONCE) for start in range(0, count, _AT_ONCE))


def batched(work: Callable[Concatenate[Array, P], Array]) -> Callable[Concatenate[Array, P], Array]:
    """Do `work` on a batch of contours at a time, so that its temporary arrays stay small."""

    @wraps(work)
    def in_batches(contours: Array, /, *others: P.args, **named: P.kwargs) -> Array:
        if len(contours) <= _AT_ONCE:
            return work(contours, *others, **named)
        return np.concatenate([work(contours[some], *others, **named) for some in batches(len(contours))])

    return in_batches


def from_polygons(polygons: Sequence[Array]) -> Array:
    """Each polygon in equal steps, whichever way round it was given."""
    if not len(polygons):
        return NONE
    sizes = np.array([len(polygon) + 1 for polygon in polygons])
    points = np.concatenate([part for polygon in polygons for part in (polygon, polygon[:1])])
    contours = _evenly(points, np.cumsum(sizes) - sizes, np.cumsum(sizes) - 1)
    return np.where(areas(contours)[:, None] < 0, contours[:, ::-1], contours)


def evenly(contours: Array) -> Array:
    starts = np.arange(len(contours)) * (POINTS + 1)
    return _evenly(np.hstack([contours, contours[:, :1]]).ravel(), starts, starts + POINTS)


def _evenly(points: Array, firsts: Array, lasts: Array) -> Array:
    """All contours are one long path, so that one interpolation serves them."""
    arc = np.concatenate([[0], np.cumsum(abs(np.diff(points)) + 1e-9)])
    at = arc[firsts, None] + (arc[lasts] - arc[firsts])[:, None] * np.arange(POINTS) / POINTS
    return np.asarray(np.interp(at, arc, points))


def following(values: Array, steps: int = 1) -> Array:
    return np.roll(values, -steps, axis=1)


def cross(one: Array, other: Array) -> Array:
    return np.asarray(one.real * other.imag - one.imag * other.real)


@batched
def areas(contours: Array) -> Array:
    centred = contours - contours[:, :1]
    return np.asarray(cross(centred, following(centred)).sum(axis=1) / 2)


def perimeters(contours: Array, step: int = 1) -> Array:
    """With a `step`, as a ruler of that many points would measure them, averaged over where it starts."""
    return np.asarray(abs(following(contours, step) - contours).sum(axis=1) / step)


@batched
def centroids(contours: Array) -> Array:
    middles = contours.mean(axis=1, keepdims=True)
    here, there = contours - middles, following(contours) - middles
    weights = cross(here, there)
    return np.asarray(middles[:, 0] + ((here + there) * weights).sum(axis=1) / np.maximum(3 * weights.sum(axis=1), 1))


def radii(contours: Array) -> Array:
    """Of the circles with the same areas."""
    return np.asarray(np.sqrt(np.maximum(areas(contours), 0) / np.pi))


def normals(contours: Array) -> Array:
    """Outward, of length 1."""
    along = following(contours, 2) - following(contours, -2)
    return np.asarray(-1j * along / np.maximum(abs(along), 1e-9))


def stiffened(values: Array, waves: Array | float) -> Array:
    """The implicit step of a snake's bending energy. It halves what goes `waves` times round a contour."""
    orders = np.fft.fftfreq(POINTS, 1 / POINTS)
    ratios = np.square(orders / np.reshape(waves, (-1, 1)))
    smooth = np.fft.ifft(np.fft.fft(values) / (1 + ratios * ratios))
    return smooth if np.iscomplexobj(values) else smooth.real


def sample(image: Array, points: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
    """The image's values at complex points, whose array has a row for each contour."""
    places = np.ascontiguousarray(points, np.complex64).view(np.float32).reshape(len(points), -1, 2)
    values = cv2.remap(image, places, None, interpolation, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    return np.asarray(values).reshape(points.shape + image.shape[2:])


def pixels(contours: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The flat indices of an image's pixels whose centres lie in a contour, and which contour that is."""
    starts, ends = contours.ravel(), following(contours).ravel()
    low, high = (np.ceil(each(starts.imag, ends.imag)).clip(0, shape[0]).astype(int) for each in (np.fmin, np.fmax))
    edges, rows = _ranges(low, high)
    start, step = starts[edges], (ends - starts)[edges]
    columns = np.ceil(start.real + (rows - start.imag) * step.real / step.imag).clip(0, shape[1]).astype(int)
    owners = edges // POINTS
    order = np.argsort((owners * shape[0] + rows) * (shape[1] + 1) + columns)
    crossings = (rows * shape[1] + columns)[order]  # along a row they enter and leave in turn
    runs, indices = _ranges(crossings[::2], crossings[1::2])
    return indices, owners[order][::2][runs]


def _ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """For every number of every range: which range it is in, and the number."""
    lengths = stops - starts
    which = np.repeat(np.arange(len(starts)), lengths)
    return which, np.arange(len(which)) + (starts - np.cumsum(lengths) + lengths)[which]


def hold(polygon: Array, points: Array) -> Array:
    """Which of the points lie in one polygon."""
    held = np.zeros(len(points), bool)
    corners = np.stack([polygon.real, polygon.imag], axis=1).astype(np.float32)
    (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
    near = (left <= points.real) & (points.real <= right) & (top <= points.imag) & (points.imag <= bottom)
    held[near] = [cv2.pointPolygonTest(corners, (point.real, point.imag), False) >= 0 for point in points[near]]
    return held
