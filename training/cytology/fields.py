"""The labelled fields, their held-out part, and photos that hold no nuclei."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from scipy import ndimage

# Every fourth section by name, and the second smear: fixed before anything was trained.
HELD_OUT = ("TCGA-21-5786", "TCGA-AR-A1AS", "TCGA-B0-5711", "TCGA-G9-6362", "EDF001")


@dataclass
class Field:
    picture: np.ndarray  # 8-bit RGB
    labels: np.ndarray

    @cached_property
    def depth(self) -> np.ndarray:
        """0 at each nucleus's boundary, and 1 where it is farthest from that."""
        depth = np.zeros(self.labels.shape, np.float32)
        for number, box in enumerate(ndimage.find_objects(self.labels), 1):
            if box:
                inside = self.labels[box] == number
                far = cv2.distanceTransform(np.pad(inside, 1).astype(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
                depth[box][inside] = far[inside] / far.max()
        return depth

    @cached_property
    def centres(self) -> np.ndarray:
        """(x, y) by label."""
        flat = self.labels.ravel()
        sums = [np.bincount(flat, along.ravel()) for along in np.indices(self.labels.shape)[::-1]]
        return np.stack(sums, 1) / np.maximum(np.bincount(flat), 1)[:, None]

    @cached_property
    def diameter(self) -> float:
        areas = np.bincount(self.labels.ravel())[1:]
        return float(2 * np.sqrt(np.median(areas[areas > 0]) / np.pi)) if areas.any() else 22.0


def labelled(folder: Path, held_out: bool) -> list[Field]:
    """The fields of a set that are, or are not, held out."""
    return [
        Field(cv2.imread(path, cv2.IMREAD_COLOR_RGB), cv2.imread(folder / "masks" / path.name, cv2.IMREAD_UNCHANGED))
        for path in sorted(folder.glob("images/*.png"))
        if held_out == path.name.startswith(HELD_OUT)
    ]


def without_nuclei(data: Path) -> list[Field]:
    """Portraits from the London set, HRF's fundus photos, and scikit-image's free photos of things and textures."""
    portraits, eyes = sorted(data.glob("face/london/**/*.jpg")), sorted(data.glob("vessels/hrf/half/images/*"))
    photos = [cv2.imread(path, cv2.IMREAD_COLOR_RGB) for path in portraits[::31] + eyes[::5]]
    things = [getattr(skimage.data, name)() for name in ("brick", "grass", "gravel", "chelsea", "coffee", "rocket")]
    photos += 3 * [each if each.ndim == 3 else np.dstack([each] * 3) for each in things]
    small = [cv2.resize(each, None, None, *[520 / max(each.shape)] * 2, cv2.INTER_AREA) for each in photos]
    return [Field(each, np.zeros(each.shape[:2], np.uint16)) for each in small]
