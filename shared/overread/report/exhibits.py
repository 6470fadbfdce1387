"""The pieces that a report is made of, and how numbers are written in them."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

from overread.results import Estimate

UNDEFINED = "\N{EN DASH}"


@dataclass(frozen=True)
class Picture:
    content: bytes
    media_type: str = "image/png"
    label: str = ""

    @property
    def uri(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.content).decode()}"


@dataclass(frozen=True)
class Exhibit:
    """A table whose first row is its header, or pictures, or only a caption."""

    title: str
    caption: str = ""
    table: Sequence[Sequence[object]] = ()
    pictures: Sequence[Picture] = ()
    files: Sequence[Picture] = ()  # to download, each under its label


def interval(estimate: Estimate, style: str = ".3f") -> str:
    if estimate.value is None:
        return UNDEFINED
    if estimate.low is None:
        return f"{estimate.value:{style}}"
    bounds = f"({estimate.low:z{style}} to {estimate.high:z{style}})".replace("%", "").replace(
        " ", "\N{NO-BREAK SPACE}"
    )
    return f"{estimate.value:z{style}} {bounds}"


def p_value(p: float | None) -> str:
    return UNDEFINED if p is None or p != p else "<0.001" if p < 0.001 else f"{p:.3f}"
