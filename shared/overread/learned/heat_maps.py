"""Draw what each patch adds over a case's tiles."""

from collections.abc import Mapping

import cv2
import numpy as np

from overread.arrays import Array

_SHOWN_PX = 560
_FOR, _AGAINST = (245, 110, 0), (40, 150, 245)


def heat_map(arrays: Mapping[str, Array], shares: Array, meaning: str) -> bytes:
    """The tiles as they are, beside them with orange for what `meaning` names and blue against it."""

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
    picture = np.pad(np.hstack([shown, tinted.astype(np.uint8)]), [(28, 0), (0, 0), (0, 0)])
    for text, colour, left in ((f"speaks for {meaning}", _FOR, 8), ("speaks against it", _AGAINST, 290)):
        cv2.putText(picture, text, (left, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)
    return cv2.imencode(".png", picture[..., ::-1])[1].tobytes()
