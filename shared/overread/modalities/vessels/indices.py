"""The field's usual figures for a whole vascular network: calibre equivalents and fractal dimension."""

from collections.abc import Iterable

import numpy as np

from overread.arrays import Array
from overread.modalities.vessels.landmarks import ZONE_B, Disc
from overread.modalities.vessels.tracing import Segment

BRANCHING_COEFFICIENTS = {"artery": 0.88, "vein": 0.95}  # Knudtson et al. (2003)
_BIG = 6
_BOXES_ACROSS = (8, 16, 32, 64, 128)


def zone_b_diameters(segments: Iterable[Segment], disc: Disc) -> list[float]:
    """The mean diameters of the six widest vessels that cross zone B. A branch that arises in it is not counted."""
    diameters = []
    for segment in segments:
        away = abs(segment.path - disc.centre) / disc.radius
        within = segment.measured & (away > ZONE_B[0]) & (away < ZONE_B[1])
        if away.min() < ZONE_B[0] + 0.3 and away.max() > ZONE_B[0] + 0.6 and within.sum() >= 3:
            diameters.append(2 * float(segment.radii[within].mean()))
    return sorted(diameters)[-_BIG:]


def zone_b_in_view(disc: Disc, inside: Array) -> float:
    """The share of the zone's middle circle that lies in the field."""
    circle = disc.centre + np.mean(ZONE_B) * disc.radius * np.exp(2j * np.pi * np.arange(360) / 360)
    x, y = np.rint(circle.real).astype(int), np.rint(circle.imag).astype(int)
    on = (x >= 0) & (x < inside.shape[1]) & (y >= 0) & (y < inside.shape[0])
    return float(inside[y[on], x[on]].sum() / len(circle))


def knudtson_equivalent(diameters: Iterable[float], coefficient: float) -> float:
    """The widest is joined with the narrowest, round after round, until one trunk is left."""
    widths = sorted(diameters)
    while (count := len(widths)) > 1:
        trunks = [coefficient * float(np.hypot(widths[i], widths[-1 - i])) for i in range(count // 2)]
        widths = sorted(trunks + [widths[count // 2]] * (count % 2))
    return widths[0]


def fractal_dimension(points: Array, field_diameter: float) -> float:
    """The slope of log boxes that hold a point against log boxes across the field, over four shifts of the grid."""
    counts = []
    for across in _BOXES_ACROSS:
        boxes = points * across / field_diameter + (np.arange(4)[:, None] / 4) * (1 + 1j)
        numbers = boxes.real.astype(int) * 4 * across + boxes.imag.astype(int)
        counts.append(np.mean([np.count_nonzero(np.bincount(each)) for each in numbers]))
    return float(np.polyfit(np.log(_BOXES_ACROSS), np.log(counts), 1)[0])
