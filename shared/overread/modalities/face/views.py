"""The matrices that recipes start from."""

from collections.abc import Mapping

import cv2
import numpy as np

from overread.arrays import Array, unit_rows
from overread.modalities.face.portrait import FADE, halved

# Each texture's weight is its say, over how much it varies between people.
WEIGHTS = {"lbp": 1 / 0.33, "hog": 0.55 / 0.23, "shading": 0.35 / 0.86, "shape": 1.0}
TEXTURE, ENSEMBLE = "lbp+hog+shading", "lbp+hog+shading+shape"


def view(name: str, blocks: Mapping[str, Array]) -> Array:
    """`name` joins blocks with `+`. Or it is `masked` pixels, with `+equalise` and `+median` as wanted.

    Models from before the mask start from `pixels`.
    """
    first, *_ = parts = name.split("+")
    if first in WEIGHTS:
        return np.hstack([np.float32(WEIGHTS[part]) * blocks[part] for part in parts])
    if first == "outline":
        return blocks[first]
    crops = blocks["pixels" if first == "pixels" else "portrait"].astype(np.uint8)
    if first == "portrait":
        return crops.reshape(len(crops), -1)
    return eigenface_rows(crops if first == "pixels" else np.array([halved(crop) for crop in crops]), name)


def eigenface_rows(crops: Array, filters: str) -> Array:
    """Each face has mean 0 and length 1."""
    if "+equalise" in filters:
        crops = np.array([cv2.equalizeHist(crop) for crop in crops])
    if "+median" in filters:
        crops = np.array([cv2.medianBlur(crop, 3) for crop in crops])
    means = (crops * FADE).sum(axis=(1, 2), keepdims=True) / FADE.sum()
    return unit_rows((crops - means) * FADE)
