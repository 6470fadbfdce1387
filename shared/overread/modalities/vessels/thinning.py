"""Guo and Hall's (1989) thinning. Zhang and Suen's, which libraries default to, erases lines that run at 45 degrees."""

from itertools import cycle

import numpy as np

from overread.arrays import Array

_AROUND = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))  # anticlockwise from the east


def _removable(side: int) -> Array:
    """For each of the 256 neighbourhoods, whether the pass that peels from `side` removes its middle."""
    bits = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(bool)
    straight, diagonal, following = bits[::2], bits[1::2], np.roll(bits[::2], -1, axis=0)
    is_simple = (~straight & (diagonal | following)).sum(axis=0) == 1
    neighbours = np.minimum((straight | diagonal).sum(axis=0), (diagonal | following).sum(axis=0))
    x = np.roll(bits, -side, axis=0)
    return np.asarray(is_simple & (neighbours >= 2) & (neighbours <= 3) & ~((x[1] | x[2] | ~x[7]) & x[0]))


_PASSES = (_removable(0), _removable(4))


def thinned(mask: Array) -> Array:
    """Lines one pixel wide, with a margin of one pixel around them. Only a vessel's own pixels are visited."""
    lines = np.pad(mask, 1).view(np.uint8)
    flat, left = lines.ravel(), np.flatnonzero(lines)
    idle, passes = 0, cycle(_PASSES)
    while idle < len(_PASSES):
        around = np.zeros(len(left), np.uint8)
        for bit, (down, right) in enumerate(_AROUND):
            around |= flat.take(left + (down * lines.shape[1] + right)) << bit
        gone = next(passes).take(around)
        flat[left[gone]] = 0
        left, idle = left[~gone], 0 if gone.any() else idle + 1
    return lines.view(bool)
