"""What the vision model sees of a fundus photo or an angiogram."""

import cv2
import numpy as np

from overread.arrays import Array
from overread.learned.embedding import Tiles
from overread.modalities.vessels.field import local_contrast, resize
from overread.modalities.vessels.scene import Scene

_SIDE = 518  # the largest that DINOv2 was trained on; a patch is then about 0.35 mm of retina
_GAIN = 24  # grey levels for each unit of local contrast


def tiles(scene: Scene) -> Tiles:
    """The whole field with its lighting evened out, which shows small lesions alike on every camera."""
    left, top, width, height = cv2.boundingRect(scene.inside.astype(np.uint8))
    side = max(width, height)

    def square(image: Array) -> Array:
        margins = [((side - size) // 2, (side - size + 1) // 2) for size in (height, width)]
        padded = np.pad(image[top : top + height, left : left + width], margins + [(0, 0)] * (image.ndim - 2))
        return resize(padded, (_SIDE, _SIDE))

    picture, inside = square(scene.picture), square(255 * scene.inside.astype(np.uint8)) > 250
    even = (128 + _GAIN * local_contrast(picture, inside, _SIDE)[0]).astype(np.uint8)
    if scene.frame.mirrored:  # back to the photo's own left and right
        even, inside, picture = even[:, ::-1], inside[:, ::-1], picture[:, ::-1]
    return Tiles(even[None], inside[None], picture[None])
