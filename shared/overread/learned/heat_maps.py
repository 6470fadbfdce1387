"""Draw what each patch adds over a case's tiles."""

from collections.abc import Mapping

import cv2
import numpy as np

from overread.arrays import Array

_SHOWN_PX = 900
_FOR, _AGAINST = (245, 110, 0), (40, 150, 245)


def heat_map(arrays: Mapping[str, Array], shares: Array) -> bytes:
    """The tiles as they are, beside them with orange for the candidate and blue against it."""

    def mosaic(tiles: Array) -> Array:
        rows = np.split(
            np.concatenate([tiles, 0 * tiles[:1].repeat(-len(tiles) % across, 0)]), -(-len(tiles) // across)
        )
        return np.vstack([np.hstack(list(row)) for row in rows])

    adds = np.zeros(arrays["tiles_counted"].shape, np.float32)
    adds[arrays["tiles_counted"]] = shares
    across = int(arrays["tiles_across"][0])
    shown = mosaic(arrays["tiles_shown"])
    zoom = min(2.0, _SHOWN_PX / max(shown.shape))
    shown = cv2.resize(shown, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    smooth = cv2.resize(cv2.GaussianBlur(mosaic(adds), (0, 0), 0.6), shown.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    strength = 0.8 * ((abs(smooth) / (abs(smooth).max() or 1) - 0.15) / 0.6).clip(0, 1)[..., None]
    grey = cv2.cvtColor(shown, cv2.COLOR_RGB2GRAY)[..., None]
    tinted = grey * (1 - strength) + strength * np.where(smooth[..., None] > 0, _FOR, _AGAINST)
    return cv2.imencode(".png", np.hstack([shown, tinted.astype(np.uint8)])[..., ::-1])[1].tobytes()
