"""The labelled sets, their splits, and their photos as the network sees them."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from overread.modalities.vessels.field import find_field, fit_within, frame_of, inside_of, local_contrast

SETS = ("drive", "chase_db1", "hrf")
STORED_DIAMETER = 1408
CANVAS = 1504
COPIES = 4  # the photo as it is, then as poorer cameras would have saved it


@dataclass(frozen=True)
class Labelled:
    name: str
    photo: Path
    vessels: Path
    artery_vein: Path | None
    test: bool


def labelled(data: Path, name: str) -> list[Labelled]:
    """The test splits are DRIVE's own, CHASE's children 11 to 14, and HRF's numbers 13 to 15 of each group."""
    found = []
    for photo in sorted((data / name).glob({"drive": "*/images/*", "hrf": "half/images/*"}.get(name, "images/*"))):
        vessels, kinds = (photo.parents[1] / part / f"{photo.stem}.png" for part in ("vessels", "artery_vein"))
        if name == "drive":
            found.append(Labelled(name, photo, vessels, kinds, photo.parents[1].name == "test"))
        elif name == "hrf":
            found.append(Labelled(name, photo, kinds, kinds, int(photo.stem[:2]) > 12))
        else:
            found.append(Labelled(name, photo, vessels, None, int(photo.stem[6:8]) > 10))
    return found


def for_landmarks(data: Path) -> list[Path]:
    """The training splits, and ODIR's patients with even numbers. Those with odd numbers are its test split."""
    odir = [path for path in sorted(data.glob("odir_dr/*/*.jpg")) if int(path.stem.partition("_")[0]) % 2 == 0]
    return [each.photo for name in SETS for each in labelled(data, name) if not each.test] + odir


def stored(each: Labelled, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """(COPIES, 3, CANVAS, CANVAS) contrast, and the shares of vessel, artery, vein and field in each pixel."""
    random = np.random.default_rng(seed)
    photo = np.asarray(Image.open(each.photo).convert("RGB"))
    field = find_field(photo)
    frame = frame_of(field, photo.shape[1::-1], STORED_DIAMETER)
    inside = inside_of(field, frame, frame.cut(photo))
    vessels = np.asarray(Image.open(each.vessels)) > 0
    kinds = np.asarray(Image.open(each.artery_vein)) if each.artery_vein else np.zeros(vessels.shape)
    shares = frame.cut(np.dstack([vessels, kinds == 1, kinds == 2]).astype(np.uint8) * 255)
    copies = [photo, *(poorer(photo, random) for _ in range(COPIES - 1))]
    contrast = [local_contrast(frame.cut(copy), inside, STORED_DIAMETER)[0] for copy in copies]
    return np.stack([on_canvas(each) for each in contrast]), on_canvas(np.dstack([shares / 255, inside]))


def poorer(photo: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Another tone curve and white balance, haze, fewer pixels, noise and JPEG."""
    small = fit_within(photo, min(max(photo.shape), round(random.uniform(560, 1600)))).astype(np.float32) / 255
    lit = small.max(axis=2, keepdims=True) > 0.08
    toned = small ** random.uniform(0.7, 1.5) * np.exp(random.normal(0, [0.25, 0.25, 0.4]))
    hazy = toned + lit * random.uniform(0, 0.5) ** 2 * random.uniform(0.4, 1, 3)
    noisy = (hazy * 255 + random.normal(0, random.uniform(0, 2), small.shape)).clip(0, 255).astype(np.uint8)
    saved = cv2.imencode(".jpg", noisy[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(65, 98))])[1]
    return cv2.resize(cv2.imdecode(saved, cv2.IMREAD_COLOR_RGB), photo.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def on_canvas(image: np.ndarray, canvas: int = CANVAS) -> np.ndarray:
    margins = [((canvas - side) // 2, (canvas - side + 1) // 2) for side in image.shape[:2]]
    return np.pad(image.astype(np.float16), [*margins, (0, 0)]).transpose(2, 0, 1)
