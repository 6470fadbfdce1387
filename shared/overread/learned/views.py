"""Any view of a modality: its own, `embedding`, or one of its own followed by that, such as `photo+embedding`."""

from collections.abc import Mapping

import numpy as np

from overread.arrays import Array
from overread.learned import EMBEDDING
from overread.modality import Modality

_BESIDE = f"+{EMBEDDING.name}"


def with_embedding(view: str) -> str:
    return view + _BESIDE


def classic_part(view: str) -> str | None:
    return None if view == EMBEDDING.name else view.removesuffix(_BESIDE)


def kind_of(view: str) -> str:
    return "learned" if view == EMBEDDING.name else "both" if view.endswith(_BESIDE) else "classic"


def view_of(modality: Modality, view: str, blocks: Mapping[str, Array]) -> Array:
    if (own := classic_part(view)) is None:
        return blocks[view]
    X = modality.measurer.view(own, blocks)
    return X if own == view else np.hstack([X, blocks[EMBEDDING.name]], dtype=np.float32)


def names_of(modality: Modality, view: str) -> tuple[str, ...]:
    return modality.measurer.view_names(view) if kind_of(view) == "classic" else ()
