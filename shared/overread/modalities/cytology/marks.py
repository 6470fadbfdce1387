"""What a user has marked on a field, read from GeoJSON as QuPath writes it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from overread.arrays import Array
from overread.cases import File
from overread.errors import Rejected

MOST_MARKS = 200_000
CORNER = 0.5 + 0.5j  # GeoJSON counts from the first pixel's corner, and contours from its centre

_MOST_BYTES = 256 * 2**20
_ROLES = {"add": "add", "ignore": "remove", "remove": "remove", "region": "region"}
_REMEDY = "Export it from QuPath as a FeatureCollection of polygons or points, in pixels of this picture."


@dataclass(frozen=True)
class Mark:
    """One point for a click, or a polygon. A `locked` outline is taken as it is. `number` counts features from 1."""

    number: int
    role: str  # choose, add, remove or region
    points: Array
    holes: Sequence[Array] = ()
    locked: bool = False

    @property
    def is_click(self) -> bool:
        return len(self.points) == 1


@dataclass(frozen=True)
class Marks:
    file: str = ""
    marks: Sequence[Mark] = field(default_factory=list)

    def of(self, *roles: str) -> list[Mark]:
        return [mark for mark in self.marks if mark.role in roles]

    def rejection(self, cause: str) -> Rejected:
        return Rejected(self.file, "wrong-annotations", cause)


def read_marks(files: Sequence[File], shape: tuple[int, ...]) -> Marks:
    if not files:
        return Marks()
    marks: list[Mark] = []
    found = Marks(files[0].name, marks)
    if len(files) > 1:
        raise found.rejection("the picture has several files of marks. Join them into one.")
    for number, feature in enumerate(_features(files[0], found), 1):
        try:
            marks += _marks(number, feature)
        except (KeyError, TypeError, ValueError, AttributeError, IndexError, OverflowError, RecursionError) as error:
            raise found.rejection(f"its object {number} is no polygon, closed line or point. {_REMEDY}") from error
        if len(marks) > MOST_MARKS:
            raise found.rejection(f"it has more than {MOST_MARKS:,} marks. Split the field.")
    for mark in marks:
        middle = mark.points.mean() + CORNER
        if mark.role in ("choose", "add") and not (0 <= middle.real <= shape[1] and 0 <= middle.imag <= shape[0]):
            raise found.rejection(
                f"its object {mark.number} lies outside the {shape[1]} x {shape[0]} picture. {_REMEDY}"
            )
    return found


def _features(file: File, found: Marks) -> list[Any]:
    if len(data := file.read()) > _MOST_BYTES:
        raise found.rejection(f"it is larger than {_MOST_BYTES // 2**20} MiB. Split the field.")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        where = f" in line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise found.rejection(f"it is not JSON{where}. {_REMEDY}") from error
    features = document.get("features", [document]) if isinstance(document, dict) else document
    if not isinstance(features, list):
        raise found.rejection(f"it is not GeoJSON. {_REMEDY}")
    return features


def _marks(number: int, feature: dict[str, Any]) -> Iterator[Mark]:
    properties = feature.get("properties") or {}
    named = properties.get("classification") or ""
    if isinstance(named, dict):
        named = named.get("name") or (named.get("names") or [""])[0]
    role = _ROLES.get(str(named).strip(" *").lower(), "choose")
    for outer, *holes in _shapes(feature.get("nucleusGeometry") or feature.get("geometry", feature)):
        if len(outer) == 1 and role == "region":
            raise ValueError("a region needs an area")
        yield Mark(number, role, outer, holes, properties.get("isLocked") is True)


def _shapes(geometry: dict[str, Any]) -> list[list[Array]]:
    """Each shape's rings, the outer one first."""
    if geometry["type"] == "GeometryCollection":
        return [shape for part in geometry["geometries"] for shape in _shapes(part)]
    kind, parts = geometry["type"].removeprefix("Multi"), geometry["coordinates"]
    parts = parts if geometry["type"].startswith("Multi") else [parts]
    if kind == "Point":
        return [[_points([part], 1)] for part in parts]
    rings = {"Polygon": parts, "LineString": [[part] for part in parts]}[kind]
    return [[_points(ring, 3) for ring in polygon] for polygon in rings]


def _points(coordinates: Any, least: int) -> Array:
    points = np.array(coordinates, float)[:, :2]
    if len(points) < least or not (abs(points) < 1e7).all():
        raise ValueError("too few points, or not numbers")
    return np.asarray(points @ np.array([1, 1j]) - CORNER)
