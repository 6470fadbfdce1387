"""Run the two shipped networks. training/vessels holds their training."""

import numpy as np

from overread.arrays import Array
from overread.networks import session

_STRIDE = 32  # of the coarsest level, which the input's sides must be multiples of


def log_odds(name: str, contrast: Array) -> Array:
    """A network's (2, height, width) answer to (height, width, 3) local contrast."""
    height, width = contrast.shape[:2]
    padded = np.zeros((1, 3, height + -height % _STRIDE, width + -width % _STRIDE), np.float32)
    padded[0, :, :height, :width] = contrast.transpose(2, 0, 1)
    return np.asarray(session(__package__, name).run(None, {"contrast": padded})[0][0, :, :height, :width])
