"""Settle each point of an outline on the pixels round it.

The outline network sees the whole face, and so draws an unusual feature partly where it usually is. This one
sees only a patch at a time, and cannot.
"""

import numpy as np

from overread.arrays import Array
from overread.modalities.face.landmarks import Pyramid, Window, run_network
from overread.modalities.face.outline import HAIRLINE, MIRRORED, TEMPLATE_POINTS

SIDE, REACH = 24, 0.17  # a patch's pixels, and half its width in a face window's axes
SETTLED = np.setdiff1d(np.arange(len(TEMPLATE_POINTS)), HAIRLINE)
# A point and its twin are of one kind, and the right one's patch is mirrored.
KINDS = np.unique(np.minimum(SETTLED, MIRRORED[SETTLED]), return_inverse=True)[1]
ON_THE_RIGHT = MIRRORED[SETTLED] < SETTLED

_ROUNDS = 2


def settled(photo: Pyramid, window: Window, outline: Array) -> Array:
    points, axis = outline.copy(), REACH * window.axis
    for _ in range(_ROUNDS):
        patches = np.array([photo.cut(Window(point, axis), SIDE, SIDE) for point in points[SETTLED]])
        patches[ON_THE_RIGHT] = patches[ON_THE_RIGHT, :, ::-1]
        x, y = run_network("settling", patches)[np.arange(len(KINDS)), KINDS].T
        points[SETTLED] += axis * (np.where(ON_THE_RIGHT, -x, x) + 1j * y)
    return points
