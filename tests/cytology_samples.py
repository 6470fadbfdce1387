"""Drawn fields whose nuclei are known exactly."""

import io
import json

import cv2
import numpy as np
import pandas as pd
from PIL import Image
from scipy.special import ellipe

from overread import Case, File
from tests.samples import encoded

SHAPES = ("circle", "ellipse", "hexagon")
NUCLEUS, GLASS = np.array([70, 40, 120]), np.array([236, 222, 232])
_FINE = 8  # samples along a pixel


def closed_forms(shape, radius):
    """Area, perimeter, and P² / 4πA. An ellipse is `radius` wide and twice as long."""
    area, perimeter = {
        "circle": (np.pi, 2 * np.pi),
        "ellipse": (2 * np.pi, 8 * ellipe(0.75)),
        "hexagon": (1.5 * 3**0.5, 6),
    }[shape]
    return np.array([area * radius**2, perimeter * radius, perimeter**2 / (4 * np.pi * area)])


def _covers(shape, z):
    if shape == "hexagon":
        return np.max([abs((z * np.exp(1j * np.pi / 3 * side)).real) for side in range(3)], axis=0) <= 3**0.5 / 2
    return np.hypot(z.real / (2 if shape == "ellipse" else 1), z.imag) <= 1


def shapes(shape, radius, across=3, smooth=True):
    """A grid of one shape, each at another rotation and another place between pixels."""
    random, side = np.random.default_rng(round(radius)), round(radius * (5.5 if shape == "ellipse" else 3.6))
    fine = _FINE if smooth else 1
    steps = (np.arange(side * fine) + 0.5) / fine - side / 2
    cells = []
    for turn in np.linspace(0, np.pi, across**2, endpoint=False):
        z = (steps + 1j * steps[:, None] - complex(*random.random(2))) * np.exp(1j * turn) / radius
        cells.append(_covers(shape, z).reshape(side, fine, side, fine).mean(axis=(1, 3)))
    cover = np.pad(np.block([cells[row * across : (row + 1) * across] for row in range(across)]), 8)[..., None]
    return Image.fromarray((cover * NUCLEUS + (1 - cover) * GLASS).round().astype(np.uint8))


def smear(seed=0, radius=10.0, side=288, spacing=48):
    """A field of grainy nuclei in pale cytoplasm, and their centres as (x, y)."""
    random = np.random.default_rng(seed)
    grid = np.mgrid[spacing * 0.75 : side - spacing / 2 : spacing, spacing * 0.75 : side - spacing / 2 : spacing]
    centres = grid.reshape(2, -1).T + random.uniform(-0.15, 0.15, (grid[0].size, 2)) * spacing
    nuclei, cells = np.zeros((2, side, side), np.uint8)
    for centre in centres:
        axes = 2 * radius * random.uniform(0.9, 1.1) * np.array([long := random.uniform(1, 1.2), 1 / long])
        cv2.ellipse(nuclei, (centre, axes, turn := random.uniform(0, 180)), 255, -1, cv2.LINE_AA)
        cv2.ellipse(cells, (centre, axes * 1.8, turn), 255, -1)
    grain = cv2.GaussianBlur(random.normal(0, 0.7, (side, side)), (0, 0), 1.2)
    stains = np.dstack([cv2.GaussianBlur(nuclei / 255, (0, 0), 0.8), cv2.GaussianBlur(cells / 255, (0, 0), 2)])
    density = (stains * np.exp(grain)[..., None]) @ [[0.95, 1.15, 0.45], [0.08, 0.25, 0.12]]
    return Image.fromarray(
        (240 * np.exp(-density) + random.normal(0, 2, density.shape)).astype(np.uint8)
    ), centres + 0.5


def write_smears(folder, fields=3, um_per_px=None):
    """The classes `large` and `small`, named for their nuclei."""
    for place, (label, radius) in enumerate((("large", 12), ("small", 9))):
        (folder / label).mkdir(parents=True)
        for number in range(fields):
            scale = {"dpi": (25_400 / um_per_px,) * 2} if um_per_px else {}
            smear(100 * place + number + 1, radius + 0.2 * number)[0].save(folder / label / f"{number}.png", **scale)
    return folder


def with_rod(seed, spot=None):
    """The nuclei are alike in all. A green rod in the glass is what no classic measurement sees."""
    picture = np.array(smear(seed, side=336)[0].convert("RGB"))
    if spot:
        cv2.line(picture, (spot[0] - 20, spot[1]), (spot[0] + 20, spot[1]), (150, 235, 150), 9)
    return Case(str(seed), [File("a.png", encoded(Image.fromarray(picture)))], label="rod" if spot else "none")


def with_rods():
    return [with_rod(n, (48 * (1 + n % 5), 48 * (1 + n // 4)) if n % 2 else None) for n in range(20)]


def mark(coordinates, named=None, **properties):
    """A QuPath annotation: a point, or a polygon's corners."""
    points = np.asarray(coordinates, float).tolist()
    geometry = {"type": "Point", "coordinates": points}
    if np.ndim(coordinates) == 2:
        geometry = {"type": "Polygon", "coordinates": [[*points, points[0]]]}
    classified = {"classification": {"name": named, "color": [200, 0, 0]}} if named else {}
    return {
        "type": "Feature",
        "geometry": geometry,
        "properties": {"objectType": "annotation", **classified, **properties},
    }


def square(centre, reach):
    return np.asarray(centre) + reach * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


def marks_file(*marks, name="a.geojson"):
    return File(name, json.dumps({"type": "FeatureCollection", "features": marks}).encode())


def case_of(picture, *marks):
    return Case("a.png", [File("a.png", encoded(picture)), *([marks_file(*marks)] if marks else [])])


def table_of(measured):
    return pd.read_csv(io.BytesIO(measured.pictures["table.csv"]))


def labels_of(measured):
    return np.asarray(Image.open(io.BytesIO(measured.pictures["nuclei.png"])))
