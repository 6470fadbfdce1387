"""Fundus photos from the one that scikit-image ships, and drawn vessels whose shape is known."""

import csv
import io
from functools import cache

import cv2
import numpy as np
import skimage.data
from PIL import Image
from pydicom import Dataset, dcmwrite
from pydicom.uid import generate_uid
from scipy.spatial import cKDTree

from overread import Case, File
from overread.measuring import measure
from tests.samples import encoded

SIDE = 640
# In scikit-image's photo, as shares of its side: model-labelled.
DISC, DISC_DIAMETER, FOVEA = complex(0.16, 0.455), 0.15, complex(0.5, 0.495)


@cache
def _retina(side):
    return cv2.resize(skimage.data.retina(), (side, side), interpolation=cv2.INTER_AREA)


def fundus(eye=0, side=SIDE):
    """Mikael Häggström's photo of a left eye, with its inside bent another way for each `eye` above 0."""
    y, x = np.mgrid[:side, :side]
    inner = np.clip(1 - (np.hypot(x - side / 2, y - side / 2) / (0.48 * side)) ** 4, 0, 1)
    waves = cv2.resize(np.random.default_rng(eye).normal(size=(7, 7, 2)), (side, side), None, 0, 0, cv2.INTER_CUBIC)
    bend = waves * inner[..., None] * side / 55 * bool(eye)
    return Image.fromarray(cv2.remap(_retina(side), np.float32(x + bend[..., 0]), np.float32(y + bend[..., 1]), 1))


def write_fundi(folder, classes=2, photos=3):
    """One folder for each class. The classes do not differ."""
    for number in range(classes * photos):
        path = folder / f"grade{number // photos}" / f"{number:02}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        fundus(number + 1).save(path, quality=92)
    return folder


def line(start, end):
    return np.linspace(start, end, round(4 * abs(end - start)))


def through_the_middle(angle_deg, length=400, side=SIDE):
    half = length / 2 * np.exp(1j * np.deg2rad(angle_deg))
    middle = complex(side / 2 + 0.3, side / 2 - 0.2)
    return line(middle - half, middle + half)


def drawn(*vessels, side=SIDE, round_lumen=False):
    """How much of each pixel the (path, diameters) cover, or with `round_lumen` the depth of their shadow."""
    fine = 4
    cover = np.zeros((side * fine,) * 2, np.float32)
    for path, diameters in vessels:
        radii, points = np.broadcast_to(diameters, path.shape) / 2, np.column_stack([path.real, path.imag])
        near = cv2.polylines(
            np.zeros(cover.shape, "u1"), [np.int32(points * fine)], False, 1, int(2 * fine * radii.max() + 12)
        )
        y, x = np.nonzero(near)
        away, nearest = cKDTree(points).query((np.column_stack([x, y]) + 0.5) / fine - 0.5)
        chord = np.sqrt(np.maximum(radii[nearest] ** 2 - away**2, 0)) / radii.max()
        cover[y, x] = np.maximum(
            cover[y, x], chord if round_lumen else ((radii[nearest] - away) * fine + 0.5).clip(0, 1)
        )
    return cv2.resize(cover, (side, side), interpolation=cv2.INTER_AREA)


def angiogram(shadow, noise=2.0, seed=0):
    """Blurred shadows on an uneven, noisy ground."""
    y, x = np.mgrid[: len(shadow), : len(shadow)] / len(shadow)
    light = (150 + 40 * x + 15 * np.sin(5 * y)) * (1 - 0.4 * cv2.GaussianBlur(shadow, (0, 0), 0.7))
    return Image.fromarray(np.uint8((light + np.random.default_rng(seed).normal(0, noise, light.shape)).round()))


def drawn_fundus(cover):
    """Dark vessels on an orange field that has no disc."""
    y, x = np.mgrid[: len(cover), : len(cover)] / len(cover) - 0.5
    shaded = 1 - cv2.GaussianBlur(cover, (0, 0), 0.7)[..., None] * [0.12, 0.35, 0.25]
    light = shaded * [205, 100, 55] * (1 - x**2 - y**2)[..., None] + np.random.default_rng(0).normal(0, 1, shaded.shape)
    return Image.fromarray(np.uint8(light.round() * (np.hypot(x, y) < 0.48)[..., None]))


def as_mask(cover):
    return Image.fromarray(np.uint8(255 * (cover >= 0.5)))


def dicom(pixels, modality, interpretation="MONOCHROME2", **attributes):
    dataset = Dataset()
    dataset.update({"Modality": modality, "SOPClassUID": "1.2.840.10008.5.1.4.1.1.7", **attributes})
    dataset.SOPInstanceUID = generate_uid()
    dataset.set_pixel_data(np.asarray(pixels), interpretation, 8 * np.asarray(pixels).itemsize)
    file = io.BytesIO()
    dcmwrite(file, dataset, enforce_file_format=True)
    return file.getvalue()


def measured(picture, mask=None, disc=None, name="a.png", **options):
    """`picture` and `mask` are images or the contents of files, and `disc` is the text of one."""
    contents = {name: picture, "a.vessels.png": mask, "a.disc.json": disc and disc.encode()}
    files = [
        File(name, each if isinstance(each, bytes) else encoded(each, compress_level=0))
        for name, each in contents.items()
        if each is not None
    ]
    return measure("vessels", Case(name, files), options)


def rows_of(result, table="segments.csv"):
    """Numbers are floats, and empty cells are None."""

    def value(cell):
        try:
            return float(cell)
        except ValueError:
            return cell or None

    rows = csv.DictReader(result.pictures[table].decode().splitlines())
    return [{name: value(cell) for name, cell in row.items()} for row in rows]


def picture_of(result, name):
    return np.asarray(Image.open(io.BytesIO(result.pictures[name])))
