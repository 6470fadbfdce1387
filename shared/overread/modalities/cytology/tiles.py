"""What the vision model sees of a case's fields."""

from collections.abc import Sequence

import cv2
import numpy as np

from overread.arrays import Array
from overread.learned.embedding import Tiles

MOST_TILES = 24  # of a case

_SIDE = 224
_UM_PER_PX, _UNSCALED = 0.6, 0.5  # a tile then shows how the nuclei lie, and not only what each is like


def field_tiles(picture: Array, um_per_px: float) -> Array:
    """(rows, columns, side, side, 4) tiles. The last channel is 0 beyond the field's edge."""
    zoom = _UNSCALED if np.isnan(um_per_px) else min(um_per_px / _UM_PER_PX, 1)
    small = cv2.resize(
        picture, [max(1, round(zoom * size)) for size in picture.shape[1::-1]], interpolation=cv2.INTER_AREA
    )
    margins = [(0, -size % _SIDE) for size in small.shape[:2]]
    inside = np.pad(np.ones(small.shape[:2], np.uint8), margins)
    whole = np.dstack([np.pad(small, [*margins, (0, 0)], "symmetric"), inside])
    grid = whole.reshape(len(whole) // _SIDE, _SIDE, -1, _SIDE, 4).swapaxes(1, 2)
    return grid if grid.shape[0] * grid.shape[1] <= MOST_TILES else _richest(grid.reshape(-1, _SIDE, _SIDE, 4))[None]


def _richest(tiles: Array) -> Array:
    """Evenly spread ones among those that show more than glass."""
    detail = np.array([each[::4, ::4, 1].std() * each[::4, ::4, 3].mean() for each in tiles])
    shown = np.flatnonzero(detail >= 0.4 * np.quantile(detail, 0.9))
    return np.asarray(tiles[shown[np.unique(np.linspace(0, len(shown) - 1, MOST_TILES).round().astype(int))]])


def case_tiles(fields: Sequence[Array]) -> Tiles:
    tiles = np.concatenate([each.reshape(-1, _SIDE, _SIDE, 4) for each in fields])
    whole = len(tiles) <= MOST_TILES and fields[0].shape[1] <= 6
    tiles = tiles if len(tiles) <= MOST_TILES else _richest(tiles)
    return Tiles(tiles[..., :3], tiles[..., 3] > 0, tiles[..., :3] * tiles[..., 3:], fields[0].shape[1] if whole else 6)
