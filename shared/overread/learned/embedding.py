"""From a case's tiles to one vector, and from that vector's weights back to the tiles."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from overread.arrays import Array
from overread.learned.backbone import PATCH, backbone
from overread.learned.layout import LAYERS, SPOT_LAYERS, SPOTS, SUMMARIES

_EXTREME = 200  # one patch in so many counts as among the highest, or the lowest
_PATCHES_AT_ONCE = 1100  # in a batch; more would not fit the processor's cache
_COMPARED_WITH, _ALIKE = 1400, 20  # patches


@dataclass(frozen=True)
class Tiles:
    """What a modality has embedded: (tiles, height, width, 3) RGB bytes, with sides that are multiples of 14.

    `inside` masks the pixels that count, and `shown` is how people should see them, `across` tiles to a row.
    """

    pixels: Array
    inside: Array
    shown: Array
    across: int = 1

    @property
    def arrays(self) -> dict[str, Array]:
        """To add to the prepared arrays."""
        count, height, width = self.inside.shape
        patches = self.inside.reshape(count, height // PATCH, PATCH, width // PATCH, PATCH).mean(axis=(2, 4))
        counted = patches >= min(0.9, patches.max())
        return {
            "tiles": self.pixels,
            "tiles_counted": counted,
            "tiles_shown": self.shown,
            "tiles_across": np.array([self.across]),
        }


def patches_of(arrays: Mapping[str, Array], pin: str) -> Array:
    """(patches, numbers), of those that count."""
    tiles, counted = arrays["tiles"], arrays["tiles_counted"]
    step = max(1, _PATCHES_AT_ONCE // counted[0].size)
    return np.vstack([backbone(pin)(tiles[n : n + step])[counted[n : n + step]] for n in range(0, len(tiles), step)])


def _extremes(patches: Array) -> tuple[Array, Array]:
    """For each number, the patches in which it is highest, and those in which it is lowest."""
    count = max(1, len(patches) // _EXTREME)
    order = np.argpartition(np.ascontiguousarray(patches.T), (count - 1, len(patches) - count), axis=1).T
    return order[-count:], order[:count]


def _late(patches: Array) -> Array:
    return patches[:, -SPOT_LAYERS * patches.shape[1] // len(LAYERS) :]


def rarest(patches: Array) -> Array:
    """The patches that the fewest others in the case are like, as a lesion is."""
    directions = _late(patches) - _late(patches).mean(axis=0)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-12
    cosines = directions @ directions[:: -(-len(patches) // _COMPARED_WITH)].T
    count = min(_ALIKE, cosines.shape[1])
    return np.resize(np.argsort(np.partition(cosines, -count)[:, -count:].mean(axis=1), kind="stable"), SPOTS)


def embed(arrays: Mapping[str, Array], pin: str) -> Array:
    """Each number's mean over all patches, over its highest and over its lowest. Then the rarest patches."""
    patches = patches_of(arrays, pin)
    extremes = (np.take_along_axis(patches, each, 0).mean(axis=0) for each in _extremes(patches))
    return np.concatenate([patches.mean(axis=0), *extremes, _late(patches)[rarest(patches)].ravel()])


def heat(patches: Array, slopes: Array, typical: Array) -> Array:
    """What each patch adds to `slopes @ (summaries - typical)`. The patches' sum is exactly that."""
    (slope, *its_slopes), (centre, *centres) = np.split(slopes, SUMMARIES), np.split(typical, SUMMARIES)
    adds: Array = (patches - centre) @ slope / len(patches)
    for some, slope, centre in zip(_extremes(patches), its_slopes, centres, strict=True):
        shares = (np.take_along_axis(patches, some, 0) - centre) * slope / len(some)
        adds += np.bincount(some.ravel(), shares.ravel(), len(adds))
    return adds
