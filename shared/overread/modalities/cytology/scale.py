"""Pixel sizes: a case's own, and whether a model's cohort can match it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from overread.arrays import Array
from overread.errors import CannotTrain
from overread.modalities.cytology import CHECK

_USED, _STATED = CHECK.index("um_per_px"), CHECK.index("file_um_per_px")
SAME_SCALE = 1.05
# Sizes convert, but detail goes with the resolution. On breast fields a factor of 1.25 moved the log odds by 0.4 on
# average, and one of 1.45 by 0.9.
_COMPARABLE = 1.3


def micrometres(blocks: Mapping[str, Array]) -> Array:
    """What turns each case's pixels into a model's unit: its pixel size, or 1 where that is not known."""
    return np.asarray(np.nan_to_num(blocks["check"][..., _USED].astype(float), nan=1))


def conditions(blocks: Sequence[Mapping[str, Array]]) -> dict[str, Any]:
    used, stated = np.array([each["check"][[_USED, _STATED]] for each in blocks]).reshape(-1, 2).T
    if 0 < (unknown := np.isnan(used).sum()) < len(used):
        raise CannotTrain(
            f"{unknown} of the {len(used)} cases state no pixel size, so their pixels cannot be compared with the "
            "others' micrometres. If one microscope took them all, give its scale as the option um_per_px. "
            "Otherwise save each file with its own."
        )
    sizes = sorted({float(str(size)) for size in stated[~np.isnan(stated)]})
    return {
        "um_per_px": None if unknown == len(used) else [float(str(used.min())), float(str(used.max()))],
        "stated": sizes,
    }


def mismatch(conditions: Mapping[str, Any], blocks: Mapping[str, Array]) -> str | None:
    used, stated = (float(blocks["check"][place]) for place in (_USED, _STATED))
    if conditions["um_per_px"] is None:
        if np.isnan(used):
            return None
        return (
            f"its pixels measure {used:g} µm, and the model's cases had no scale to match that with. "
            "Train the model again with their scale as the option um_per_px."
        )
    least, most = conditions["um_per_px"]
    cohorts = f"{least:g}" if least == most else f"{least:g} to {most:g}"
    if np.isnan(used):
        return (
            f"it states no pixel size, and the model compares micrometres, at {cohorts} µm a pixel. Save it as TIFF "
            "with its scale, or train the model with the option um_per_px if one microscope takes all pictures."
        )
    # Where the model's option overrode the file's scale, that must be the option's, or as wrong as the cohort's.
    if not np.isnan(stated) and not any(
        1 / SAME_SCALE < stated / size < SAME_SCALE for size in (used, *conditions["stated"])
    ):
        return (
            f"its pixels measure {stated:g} µm, and the model takes every picture's for {used:g} µm. "
            "Photograph it at that magnification, or train a model on files that state their scale."
        )
    if not least / _COMPARABLE <= used <= most * _COMPARABLE:
        return (
            f"its pixels measure {used:g} µm, too far from the model's {cohorts} µm for shape and texture to compare. "
            "Photograph it at the model's magnification, or add such cases to the cohort."
        )
    return None
