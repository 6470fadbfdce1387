"""What models of cytology start from."""

from collections.abc import Mapping

import numpy as np

from overread.arrays import Array
from overread.modalities.cytology import COLOUR, POWERS, TISSUE, WDBC
from overread.modalities.cytology.scale import micrometres

_NAMES = {"nuclei": WDBC, "tissue": (*WDBC, *TISSUE), "colour": COLOUR}


def view(name: str, blocks: Mapping[str, Array]) -> Array:
    """Sizes are in micrometres where the scale is known. A model admits only cases in its own unit."""
    if name == "colour":
        return blocks[name].astype(float)
    nuclei = blocks["wdbc"] * micrometres(blocks)[:, None] ** np.array(POWERS * 3)
    return np.hstack([nuclei, blocks["tissue"]]) if name == "tissue" else np.asarray(nuclei)


def view_names(name: str) -> tuple[str, ...]:
    return _NAMES[name]
