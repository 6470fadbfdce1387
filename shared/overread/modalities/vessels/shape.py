"""The geometry of one segment: the paper's features, and Grisan's tortuosity density.

The paper names its features but lacks their formulas. docs/vessels.md gives the ones used here.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from overread.arrays import Array
from overread.modalities.vessels.curves import arc_lengths, slope, smooth, tangents

_LEAST_TURN = np.deg2rad(15)  # a bend that turns back by less is noise, and starts no new turn
_TIGHTEST_WAVE = 4  # diameters: a tube cannot wind much faster, so such wiggles are noise
_REFERENCE_DIAMETERS = 12  # the stretch that says how wide a vessel should be


@dataclass(frozen=True)
class Swing:
    """The sine wave that has a signal's mean square and its slope's mean square."""

    amplitude: float
    frequency: float

    @classmethod
    def of(cls, signal: Array, step: float) -> "Swing":
        size, steepness = np.sqrt(signal @ signal), np.linalg.norm(slope(signal)) / step
        frequency = steepness / (2 * np.pi * size) if size > 1e-6 else np.nan  # a level signal has none
        return cls(float(size * np.sqrt(2 / len(signal))), float(frequency))

    @property
    def tortuosity(self) -> float:
        """The wave's steepest slope."""
        return 0.0 if np.isnan(self.frequency) else 2 * np.pi * self.amplitude * self.frequency


@dataclass(frozen=True)
class Shape:
    """Lengths are in the unit of the path."""

    length: float
    diameter: float
    straightness: float
    beading: float
    path: Swing
    radius: Swing
    tortuosity_density: float


@dataclass(frozen=True)
class Narrowing:
    """The point that is narrowest for its place in the vessel, and the share of the diameter that is lost there."""

    index: int
    diameter: float
    share: float


def shape_of(path: Array, radii: Array, trend: float) -> Shape:
    """`path` has equal steps of about 1. Changes that are slower than `trend` are the vessel's course and taper."""
    length, course = arc_lengths(path)[-1], smooth(smooth(path, trend), trend)  # once would keep some of the swing
    sideways = ((path - course) * tangents(course).conj()).imag
    steps = len(path) - 1
    radius = Swing.of(radii - smooth(radii, trend), length / steps)
    return Shape(
        length=length,
        diameter=2 * radii.mean(),
        straightness=length / max(abs(path[-1] - path[0]), 1),
        beading=radius.amplitude / np.sqrt(2) / radii.mean(),
        path=Swing.of(sideways, max(arc_lengths(course)[-1], 1) / steps),
        radius=radius,
        tortuosity_density=tortuosity_density(path, 2 * radii.mean()),
    )


def tortuosity_density(path: Array, diameter: float) -> float:
    """Grisan, Foracchia and Ruggeri (2008): (n - 1) / n / L * sum(arc / chord - 1) over the n turns of a path."""
    path = smooth(path, _TIGHTEST_WAVE * diameter)
    steps = path[1:] - path[:-1]
    headings = np.cumsum(np.angle(steps[1:] * steps[:-1].conj()))
    cuts = np.array([0, *(index + 1 for index in _reversals(headings)), len(path) - 1])
    arc, turns = arc_lengths(path), len(cuts) - 1
    excess = np.diff(arc[cuts]) / np.maximum(abs(np.diff(path[cuts])), 1e-9) - 1
    return float((turns - 1) / turns / arc[-1] * excess.sum())


def _reversals(headings: Array) -> list[int]:
    """The inflections: where the heading peaks, having turned and then turning back by the least that counts."""
    rising = headings[1:] > headings[:-1]
    candidates = [*(np.flatnonzero(rising[1:] != rising[:-1]) + 1).tolist(), len(headings) - 1]
    found, lowest, highest, sense = [], 0, 0, 0
    for index in candidates:
        lowest = index if headings[index] < headings[lowest] else lowest
        highest = index if headings[index] > headings[highest] else highest
        if sense >= 0 and headings[highest] - headings[index] > _LEAST_TURN:
            found += [highest] * (sense != 0)
            sense, lowest = -1, index
        elif sense <= 0 and headings[index] - headings[lowest] > _LEAST_TURN:
            found += [lowest] * (sense != 0)
            sense, highest = 1, index
    return found


def narrowing_of(radii: Array, measured: Array) -> Narrowing:
    """The reference is the running median, which follows a taper and ignores a stenosis."""
    window = min(round(2 * _REFERENCE_DIAMETERS * np.median(radii)), len(radii)) | 1
    lost = np.where(measured, 1 - radii / median_filter(radii, window, mode="reflect"), -np.inf)
    inner = slice(window // 6, len(radii) - window // 6)  # a tip has nothing beyond it to compare with
    index = int(lost[inner].argmax()) + inner.start if measured[inner].any() else int(lost.argmax())
    return Narrowing(index, float(2 * radii[index]), max(0.0, float(lost[index])))
