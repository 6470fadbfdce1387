"""The files that show a field's nuclei: an overlay, a label image, GeoJSON and rows of a table."""

import io
from collections.abc import Iterator

import cv2
import numpy as np
from pydantic_core import to_json

from overread.arrays import Array
from overread.modalities.cytology import FEATURES, POWERS
from overread.modalities.cytology import contours as c
from overread.modalities.cytology.marks import CORNER
from overread.modalities.cytology.nuclei import ORIGINS, Nuclei
from overread.results import NOTICE

_SIZES = [name for name, power in zip(FEATURES, POWERS, strict=True) if power]
_ABOUT = ("field", "nucleus", "origin", "measured", "x_px", "y_px", "certainty")
HEADER = (*_ABOUT, *FEATURES, *(f"{name} um" for name in _SIZES), "notice")

_FOUND, _MARKED, _CUT = (0, 255, 60), (255, 225, 0), (150, 150, 150)
_LONGEST_OVERLAY = 4096
_MOST_LABELS = 2**16 - 1
_SHIFT = 4  # bits of a drawn point's fraction


def overlay(picture: Array, nuclei: Nuclei, whole: Array) -> bytes:
    zoom = min(1, _LONGEST_OVERLAY / max(picture.shape))
    canvas = cv2.cvtColor(cv2.resize(picture, None, None, zoom, zoom, cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    for colour, which in (
        (_CUT, ~whole),
        (_FOUND, whole & (nuclei.origins == 0)),
        (_MARKED, whole & (nuclei.origins > 0)),
    ):
        draw(canvas, (nuclei.contours[which] + CORNER) * zoom - CORNER, colour)
    (width, height), _ = cv2.getTextSize(NOTICE, cv2.FONT_HERSHEY_SIMPLEX, size := min(0.4, canvas.shape[1] / 1150), 1)
    canvas[-height - 8 :, : width + 6] = 255
    cv2.putText(canvas, NOTICE, (3, len(canvas) - 5), cv2.FONT_HERSHEY_SIMPLEX, size, (40, 40, 40), 1, cv2.LINE_AA)
    return cv2.imencode(".jpg", canvas, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()


def draw(canvas: Array, contours: Array, colour: tuple[int, int, int], width: int = 1) -> None:
    """`colour` is RGB, and the canvas BGR."""
    corners = (np.stack([contours.real, contours.imag], axis=2) * 2**_SHIFT).round().astype(np.int32)
    cv2.polylines(canvas, list(corners), True, colour[::-1], width, cv2.LINE_AA, _SHIFT)


def label_image(contours: Array, shape: tuple[int, ...]) -> bytes:
    """A 16-bit PNG, whose numbers start again after 65,535."""
    labels = np.zeros(shape[:2], np.uint16)
    for some in c.batches(len(contours)):
        indices, owners = c.pixels(contours[some], shape)
        labels.ravel()[indices] = (owners + some.start) % _MOST_LABELS + 1
    return cv2.imencode(".png", labels)[1].tobytes()


def points(contours: Array) -> Array:
    """(..., 2) coordinates as GeoJSON has them."""
    return np.asarray(np.stack([contours.real, contours.imag], axis=-1) + CORNER.real).round(2)


def geojson(nuclei: Nuclei, whole: Array, table: Array) -> bytes:
    """Locked annotations, so that the file is measured as it is when it comes back."""

    def features() -> Iterator[bytes]:
        for number, (contour, is_whole, values) in enumerate(
            zip(nuclei.contours, whole, table.round(4), strict=True), 1
        ):
            ring = points(contour[::2]).tolist()
            named = {"name": "Nucleus", "color": _FOUND} if is_whole else {"name": "Cut by the edge", "color": _CUT}
            properties = {"objectType": "annotation", "name": str(number), "classification": named, "isLocked": True}
            properties |= {"measurements": dict(zip(FEATURES, values.tolist(), strict=True))} if is_whole else {}
            shape = {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}
            yield to_json({"type": "Feature", "geometry": shape, "properties": properties})

    file = io.BytesIO()
    file.write(b'{"type":"FeatureCollection","notice":%b,"features":[\n' % to_json(NOTICE))
    file.writelines(b",\n" * bool(place) + feature for place, feature in enumerate(features()))
    file.write(b"\n]}\n")
    return file.getvalue()


def rows(field: str, nuclei: Nuclei, whole: Array, table: Array, um_per_px: float) -> Iterator[list[object]]:
    """Under HEADER. A nucleus that is cut by the edge has no features."""
    middles, table = c.centroids(nuclei.contours) + CORNER, np.where(whole[:, None], table, np.nan)
    sizes = (table * um_per_px ** np.array(POWERS))[:, np.array(POWERS) > 0]
    numbers = np.column_stack([middles.real, middles.imag, nuclei.certainty, table, sizes])
    return (
        [field, number, ORIGINS[origin], "yes" if is_whole else "cut by the edge", *values.tolist(), NOTICE]
        for number, (origin, is_whole, values) in enumerate(zip(nuclei.origins, whole, numbers, strict=True), 1)
    )
