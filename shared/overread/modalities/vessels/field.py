"""Find a fundus photo's field of view, and bring it to the scale and contrast that the network knows."""

from dataclasses import dataclass

import cv2
import numpy as np

from overread.arrays import Array

SURVEY_SIDE = 384
_WHITE = 243  # a page or a screenshot around the photo
_STEPS_PER_OCTAVE = 24  # the scale is rounded, so that copies of a photo land on one pixel grid
_DEEPEST = 10  # units: where the ground is flatter than a retina's, the darkest vessels set the unit
_RIM_PX = 2  # half-lit pixels at the field's edge
_BACKGROUND_SIGMA = 1 / 40  # in field diameters: several times the widest vessel


@dataclass(frozen=True)
class Field:
    """The field's convex outline and its diameter, in shares of the photo's width, and the level of its edge."""

    outline: Array
    diameter: float
    threshold: float


@dataclass(frozen=True)
class Frame:
    """A photo of `source` (width, height) is resized to `resized`, and `box` (rows, columns) is cut from that.

    If `mirrored`, it is first flipped left to right. Points are complex, x + iy, and whole at a pixel's centre.
    """

    source: tuple[int, int]
    resized: tuple[int, int]
    box: tuple[slice, slice]
    mirrored: bool = False

    @property
    def zoom(self) -> float:
        """Pixels of the frame for each pixel of the photo."""
        return self.resized[0] / self.source[0]

    def cut(self, image: Array) -> Array:
        return np.ascontiguousarray(resize(cv2.flip(image, 1) if self.mirrored else image, self.resized)[self.box])

    def paste(self, image: Array) -> Array:
        """The inverse of `cut`, with zeros outside the box."""
        whole = np.zeros(self.resized[::-1] + image.shape[2:], image.dtype)
        whole[self.box] = image
        return resize(cv2.flip(whole, 1) if self.mirrored else whole, self.source)

    def to_source(self, points: Array) -> Array:
        x = (points.real + self.box[1].start + 0.5) * self.source[0] / self.resized[0] - 0.5
        y = (points.imag + self.box[0].start + 0.5) * self.source[1] / self.resized[1] - 0.5
        return np.asarray((self.source[0] - 1 - x if self.mirrored else x) + 1j * y)

    def from_source(self, points: Array) -> Array:
        x = self.source[0] - 1 - points.real if self.mirrored else points.real
        x = (x + 0.5) * self.resized[0] / self.source[0] - 0.5 - self.box[1].start
        y = (points.imag + 0.5) * self.resized[1] / self.source[1] - 0.5 - self.box[0].start
        return np.asarray(x + 1j * y)


def resize(image: Array, size: tuple[int, int]) -> Array:
    """Halving comes first, which is quick, and takes a photo and its half-size copy through the same steps."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1] and not (image.shape[0] | image.shape[1]) % 2:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if size[0] < image.shape[1] else cv2.INTER_CUBIC)


def fit_within(image: Array, side: int) -> Array:
    """The image with its longer side at `side`."""
    height, width = image.shape[:2]
    zoom = side / max(height, width)
    return resize(image, (max(1, round(width * zoom)), max(1, round(height * zoom))))


def leans_left(survey: Array) -> bool:
    """Whether the light lies to the left. Such a photo is measured mirrored, so that both ways give one result."""
    light = np.square(np.square(survey[..., 1], dtype=np.float32)).sum(axis=0)
    return bool(light @ np.linspace(-1, 1, len(light)) < 0)


def find_field(photo: Array) -> Field | None:
    """The lit part of an RGB photo, or None if there is none."""
    small = fit_within(photo, SURVEY_SIDE)
    light = cv2.medianBlur(_brightest(small), 3)
    page = _page(small)
    if page.all():
        return None
    dark, usual = np.percentile(light[~page], [2, 70])
    dark = dark if dark < 0.45 * usual else 0  # else the photo is cropped inside its field
    threshold = dark + max(3, 0.14 * (usual - dark))
    lit = cv2.morphologyEx(((light > threshold) & ~page).astype(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    hull = cv2.convexHull(max(contours, key=cv2.contourArea))[:, 0]
    diameter = min(2 * cv2.minEnclosingCircle(hull)[1], 1.15 * np.ptp(hull, axis=0).max()) + 1
    return Field((hull + 0.5) / small.shape[1], diameter / small.shape[1], float(threshold))


def frame_of(field: Field, source: tuple[int, int], diameter_px: float, mirrored: bool = False) -> Frame:
    """The frame that holds the field, at about `diameter_px` across."""
    octaves = round(_STEPS_PER_OCTAVE * np.log2(field.diameter)) / _STEPS_PER_OCTAVE
    width = round(diameter_px / 2**octaves)
    resized = (width, max(1, round(width * source[1] / source[0])))
    left, top = np.maximum((field.outline.min(axis=0) * width - 3) // 16 * 16, 0).astype(int)
    right, bottom = np.minimum(-((-field.outline.max(axis=0) * width - 3) // 16) * 16, resized).astype(int)
    return Frame(source, resized, (slice(top, bottom), slice(left, right)), mirrored)


def inside_of(field: Field, frame: Frame, picture: Array) -> Array:
    """Which pixels of the framed picture show retina. Shadows inside the outline count as retina."""
    corner = np.array([frame.box[1].start, frame.box[0].start])
    outline = field.outline * frame.resized[0] - 0.5 - corner
    middle = (outline.min(axis=0) + outline.max(axis=0)) / 2

    def filled(share: float) -> Array:
        corners = np.round(middle + share * (outline - middle)).astype(np.int32)
        return np.asarray(cv2.fillConvexPoly(np.zeros(picture.shape[:2], np.uint8), corners, 1))

    lit = cv2.medianBlur(_brightest(picture), 3) > field.threshold
    inside = (filled(1.004) & lit) | filled(0.94)
    return np.asarray(cv2.erode(inside.astype(np.uint8), np.ones((3, 3), np.uint8), iterations=_RIM_PX) > 0)


def smooth_inside(image: Array, inside: Array, sigma_px: float) -> Array:
    """A wide Gaussian mean of the pixels that are `inside`, computed on a coarse grid."""
    height, width = inside.shape
    step = max(1.0, sigma_px / 2.5)
    coarse = (max(1, round(width / step)), max(1, round(height / step)))
    weights = inside.astype(np.uint8)

    def blurred(values: Array) -> Array:
        small = cv2.resize(values.astype(np.float32, copy=False), coarse, interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(small, (0, 0), sigma_px / step)

    total, weight = blurred(cv2.copyTo(image, weights)), blurred(weights) + 1e-6
    mean = total / (weight[..., None] if image.ndim == 3 else weight)
    return cv2.resize(mean, (width, height), interpolation=cv2.INTER_LINEAR)


def local_contrast(picture: Array, inside: Array, diameter_px: float) -> tuple[Array, float]:
    """Each colour's departure from its surroundings, in units of green's mean departure, and that unit.

    A ratio to the surroundings takes out lighting and white balance, and the unit takes out haze and gamma.
    """
    background = smooth_inside(picture, inside, _BACKGROUND_SIGMA * diameter_px)
    contrast = picture - background
    background += 12  # grey levels: keeps the noise of a nearly black colour small
    contrast /= background
    green = contrast[::2, ::2, 1][inside[::2, ::2]]
    unit = float(np.abs(green).mean())
    contrast *= 0.5 / max(unit, float(np.percentile(green[::3], 0.3)) / -_DEEPEST, 0.004)
    return cv2.copyTo(np.clip(contrast, -5, 5, out=contrast), inside.astype(np.uint8)), unit


def _brightest(picture: Array) -> Array:
    red, green, blue = cv2.split(picture)
    return cv2.max(cv2.max(red, green), blue)


def _page(small: Array) -> Array:
    """White that reaches a corner of the picture."""
    _, regions = cv2.connectedComponents(cv2.inRange(small, np.full(3, _WHITE + 1), np.full(3, 255)))
    corners = regions[[0, 0, -1, -1], [0, -1, 0, -1]]
    page = np.isin(regions, corners[corners > 0]).astype(np.uint8)
    return np.asarray(cv2.dilate(page, np.ones((3, 3), np.uint8)) > 0)
