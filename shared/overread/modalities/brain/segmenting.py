"""Tell fluid, grey and white matter from each other and from all that lies outside the cranium."""

import numpy as np
from scipy.ndimage import label
from scipy.special import softmax

from overread.arrays import Array
from overread.modalities.brain.grids import blur
from overread.modalities.brain.template import template
from overread.networks import session

REACH = 2  # slices that the network sees on either side
BRIGHTEST = 2.5  # times white matter

_AT_ONCE = 2  # slices; more would not fit the processor's cache


def segment(levelled: Array) -> Array:
    """(3, ...) shares of each tissue, from a scan on the working grid in which white matter is about 1."""
    slices = np.pad(levelled.clip(0, BRIGHTEST).transpose(2, 0, 1), [(REACH, REACH), (0, 0), (0, 0)], "edge")
    priors, network = template().priors.transpose(3, 0, 1, 2), session(__package__, "tissues")
    inputs = np.array([[*slices[z : z + 2 * REACH + 1], *prior] for z, prior in enumerate(priors)], np.float32)
    odds = [network.run(None, {"scan": inputs[z : z + _AT_ONCE]})[0] for z in range(0, len(inputs), _AT_ONCE)]
    tissues = np.ascontiguousarray(softmax(np.vstack(odds), axis=1)[:, 1:].transpose(1, 2, 3, 0))
    # Specks and thin spurs, such as marrow or what a skull-stripping tool left behind, are not of the cranium.
    parts = label(blur(tissues.sum(axis=0), 1.5) > 0.6)[0]
    cranium = parts == 1 + np.bincount(parts.ravel(), minlength=2)[1:].argmax()
    return np.asarray(tissues * (blur(cranium, 1) > 0.03))


def sharpen(shares: Array, levels: Array, detail: Array) -> None:
    """Move a fine grid's (3, ...) shares in place, by the `detail` that the working grid lost.

    Each tissue's brightness is taken as Gaussian about its level, so the log odds move in step with the detail.
    Each tissue keeps its volume.
    """
    inside, gap = shares.sum(axis=0) > 0.05, levels[2] - levels[1]
    own = shares[:, inside]
    moved = own * np.exp(np.outer(levels / (0.3 * gap**2), detail[inside].clip(-gap, gap)).clip(-40, 40))
    some, gains = moved[:, ::41], np.ones((3, 1))
    for _ in range(30):  # grey matter lies between the others, so it would lose to both
        scaled = gains * some
        found = (scaled * own[:, ::41].sum(axis=0) / scaled.sum(axis=0)).sum(axis=1, keepdims=True)
        gains *= own[:, ::41].sum(axis=1, keepdims=True) / found
    moved *= gains
    shares[:, inside] = moved * own.sum(axis=0) / moved.sum(axis=0)
