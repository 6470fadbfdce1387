"""The nuclei that weigh most in a reading: how far its log odds fall when each is left out."""

from collections.abc import Callable, Mapping, Sequence

import cv2
import numpy as np

from overread.arrays import Array
from overread.cases import Case
from overread.modalities.cytology import CHECK, FEATURES
from overread.modalities.cytology import contours as c
from overread.modalities.cytology.fields import files_of, read_field
from overread.modalities.cytology.marks import CORNER
from overread.modalities.cytology.outputs import draw
from overread.modalities.cytology.shape import WORST
from overread.modalities.cytology.views import view
from overread.results import Weighed

_KEPT, _SHOWN, _ACROSS = 64, 12, 4
_TILE_PX, _CAPTION_PX = 160, 22
_FOR, _AGAINST, _BLANK = (255, 140, 0), (0, 200, 255), (70, 70, 70)
_FEATURES = slice(2, 2 + len(FEATURES))  # after the field's and the nucleus's numbers; the outline follows


def notable(places: Array, table: Array, contours: Array) -> Array:
    """The block of nuclei that could weigh most: each feature's largest, and then the least typical. NaN pads it."""
    oddness = np.square((table - table.mean(axis=0)) / (table.std(axis=0) + 1e-9)).sum(axis=1)
    oddness[np.argsort(table, axis=0)[-WORST - 1 :].ravel()] = np.inf
    kept = np.argsort(-oddness, kind="stable")[:_KEPT]
    rows = np.hstack([places[kept], table[kept], np.ascontiguousarray(contours[kept]).view(float)])
    return np.pad(rows, ((0, _KEPT - len(rows)), (0, 0)), constant_values=np.nan)


def without_each(summaries: Array, count: float, table: Array) -> Array:
    """The thirty summaries of `count` nuclei less each row of `table`, which holds each feature's largest."""
    mean, error, _ = summaries.astype(float).reshape(3, -1)
    squares = error**2 * count * (count - 1) - (table - mean) ** 2 * count / (count - 1)
    largest = np.sort(table, axis=0)[-WORST - 1 :]
    worst = (largest.sum(axis=0) - np.maximum(table, largest[0])) / (len(largest) - 1)
    return np.hstack(
        [(mean * count - table) / (count - 1), np.sqrt(squares.clip(0) / (count - 1) / (count - 2)), worst]
    )


def weigh(
    name: str, blocks: Mapping[str, Array], log_odds: Callable[[Array], Array], case: Case
) -> tuple[list[Weighed], dict[str, bytes]]:
    nuclei = blocks["notable"][~np.isnan(blocks["notable"][:, 0])].astype(float)
    summaries = without_each(blocks["wdbc"], blocks["check"][CHECK.index("nuclei")], nuclei[:, _FEATURES])
    stacked = {key: np.repeat(block[None], len(nuclei) + 1, axis=0) for key, block in blocks.items() if block.ndim == 1}
    stacked["wdbc"][1:] = summaries
    whole, *without = log_odds(view(name, stacked))
    adds = whole - np.array(without)
    shown = np.argsort(-abs(adds), kind="stable")[:_SHOWN]
    contours = np.ascontiguousarray(nuclei[shown, _FEATURES.stop :]).view(complex)
    objects = [
        Weighed(picture=int(field), number=int(number), x=round(at.real, 1), y=round(at.imag, 1), contribution=add)
        for (field, number), at, add in zip(nuclei[shown, :2], c.centroids(contours) + CORNER, adds[shown], strict=True)
    ]
    return objects, {"nuclei": _gallery(objects, contours, case)}


def _gallery(objects: Sequence[Weighed], contours: Array, case: Case) -> bytes:
    """All at one scale, orange for the candidate and blue against. A remote site's case shows only its outlines."""
    middles = c.centroids(contours)
    zoom = 0.42 * _TILE_PX / abs(contours - middles[:, None]).max()
    files = files_of(case) if case.files else []
    tiles = np.full((-(-len(objects) // _ACROSS) * _ACROSS, _TILE_PX + _CAPTION_PX, _TILE_PX + 4, 3), 255, np.uint8)
    for field in {each.picture for each in objects}:
        picture = read_field(files[field - 1][0], []).picture if files else np.full((1, 1, 3), _BLANK, np.uint8)
        for index in (index for index, each in enumerate(objects) if each.picture == field):
            shift, adds = _TILE_PX * CORNER - middles[index] * zoom, objects[index].contribution
            moving = np.array([[zoom, 0, shift.real], [0, zoom, shift.imag]])
            seen = cv2.warpAffine(picture, moving, (_TILE_PX, _TILE_PX), None, cv2.INTER_CUBIC, borderValue=_BLANK)
            tiles[index, :_TILE_PX, :_TILE_PX] = seen[..., ::-1]
            draw(tiles[index], contours[index, None] * zoom + shift, _FOR if adds > 0 else _AGAINST, 2)
            text = f"{field}:{objects[index].number}  {adds:+.2g}"
            cv2.putText(
                tiles[index], text, (2, _TILE_PX + 15), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (40,) * 3, 1, cv2.LINE_AA
            )
    rows = [np.hstack(list(tiles[start : start + _ACROSS])) for start in range(0, len(tiles), _ACROSS)]
    return cv2.imencode(".png", np.vstack(rows))[1].tobytes()
