"""The map of where a face speaks for its candidate."""

from collections.abc import Mapping

import cv2
import numpy as np

from overread.arrays import Array
from overread.modalities.face.outline import MIRRORED
from overread.modalities.face.portrait import HEIGHT, OVAL, WIDTH, in_pixels
from overread.modalities.face.shape import POINT_OF, as_points
from overread.modalities.face.texture import HOG_SHAPE, LBP_SHAPE, SHADING_SHAPE
from overread.modalities.face.views import WEIGHTS

_GRIDS = {"lbp": LBP_SHAPE, "hog": HOG_SHAPE, "shading": SHADING_SHAPE}
_ORANGE, _BLUE = (0, 110, 255), (230, 110, 0)


def explain(view: str, blocks: Mapping[str, Array], attribution: Array) -> dict[str, bytes]:
    """The face, tinted orange where it speaks for the candidate and blue where against."""
    size = (3 * WIDTH, 3 * HEIGHT)
    face = cv2.resize(blocks.get("portrait", blocks["pixels"]), size, interpolation=cv2.INTER_CUBIC)[..., None]
    adds = cv2.resize(cv2.GaussianBlur(by_pixel(view, blocks, attribution), (0, 0), 2.5), size)[..., None]
    strength = 0.7 * np.abs(adds) / (np.abs(adds).max() or 1)
    tinted = (1 - strength) * face + strength * np.where(adds > 0, _ORANGE, _BLUE)
    return {"resemblance": cv2.imencode(".png", tinted.clip(0, 255).astype(np.uint8))[1].tobytes()}


def by_pixel(view: str, blocks: Mapping[str, Array], attribution: Array) -> Array:
    """What each of the view's numbers adds, spread over the pixels that it was measured on."""
    parts = view.split("+")
    if parts[0] not in WEIGHTS:
        return attribution.reshape(HEIGHT, WIDTH)
    adds = np.zeros((HEIGHT, WIDTH))
    for part, its in zip(
        parts, np.split(attribution, np.cumsum([blocks[p].size for p in parts[:-1]], dtype=int)), strict=True
    ):
        if part in _GRIDS:
            cells = its.reshape(_GRIDS[part]).sum(axis=2)
            adds += cv2.resize(cells, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC) * cells.size / adds.size * OVAL
            continue
        for side in (POINT_OF, MIRRORED[POINT_OF]):
            at = in_pixels(as_points(blocks["outline"])[side], 1).round()
            np.add.at(
                adds, (at.imag.astype(int).clip(0, HEIGHT - 1), at.real.astype(int).clip(0, WIDTH - 1)), its[:-1] / 2
            )
    return adds
