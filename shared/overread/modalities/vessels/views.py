"""What models of vessels start from, and the picture of a segment model's evidence."""

from collections.abc import Mapping

import cv2
import numpy as np

from overread.arrays import Array
from overread.modalities.vessels import GEOMETRY, GROUPS, SEGMENT_COLUMNS

_NAMED = ("group", "length_dd", "diameter_dd")
_SHOWN, _ROW_PX, _TEXT_PX, _BAR_PX = 12, 24, 370, 110


def view(name: str, blocks: Mapping[str, Array]) -> Array:
    """`photo` is each photo's summaries, and `segments` its segments, one after another."""
    block = blocks["geometry" if name == "photo" else name]
    return block.reshape(len(block), -1).astype(float)


def view_names(name: str) -> tuple[str, ...]:
    return GEOMETRY if name == "photo" else ()


def explain(view: str, blocks: Mapping[str, Array], attribution: Array) -> dict[str, bytes]:
    """The segments that weigh most: orange for the candidate, blue against. Summaries speak by their names."""
    if view == "photo":
        return {}
    segments, adds = blocks["segments"], attribution[:: len(SEGMENT_COLUMNS)]
    shown = [index for index in np.argsort(-np.abs(adds))[:_SHOWN] if not np.isnan(segments[index, 0])]
    picture = np.full((_ROW_PX * len(shown) + 8, _TEXT_PX + 2 * _BAR_PX + 8, 3), 255, np.uint8)
    for row, index in enumerate(shown, 1):
        group, length, width = (segments[index, SEGMENT_COLUMNS.index(name)] for name in _NAMED)
        text = f"{GROUPS[int(group)]}: {length:.2f} x {width:.3f} dd, {adds[index]:+.2f}"
        base, middle = row * _ROW_PX, _TEXT_PX + _BAR_PX
        cv2.putText(picture, text, (6, base - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (40, 40, 40), 1, cv2.LINE_AA)
        end = middle + round(_BAR_PX * adds[index] / (np.abs(adds).max() or 1))
        cv2.rectangle(picture, (middle, base - 16), (end, base), (0, 94, 213) if end > middle else (178, 114, 0), -1)
    return {"segments": cv2.imencode(".png", picture)[1].tobytes()}
