"""One page of pictures to look through, with the cases that most need a look first."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from urllib.parse import quote

from overread.results import NOTICE

_STYLE = """
body { margin: 1.5rem; background: #16181b; color: #e8e8e8; font: 14px/1.4 system-ui, sans-serif }
main { display: grid; grid-template-columns: repeat(auto-fill, minmax(15rem, 1fr)); gap: 1rem }
figure { margin: 0; padding: .5rem; background: #23262b; overflow-wrap: anywhere }
figure.problem { border-left: 4px solid #ff9d6b }
img { width: 100%; aspect-ratio: 1; object-fit: contain; background: #000 }
figcaption b, figcaption span { display: block }
"""


@dataclass(frozen=True)
class Tile:
    """`picture` is a path from the sheet's folder, with forward slashes. `quality` runs from 0 to 1."""

    source: str
    picture: str | None = None
    quality: float | None = None
    missing: int = 0
    problem: str | None = None


def contact_sheet(tiles: Iterable[Tile]) -> str:
    """HTML. What was not measured comes first, then the rest from the worst quality up, then by most missing."""
    ordered = sorted(tiles, key=lambda t: (not t.problem, math.inf if t.quality is None else t.quality, -t.missing))
    return (
        f'<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>Contact sheet</title><style>{_STYLE}</style>\n'
        f"<h1>Contact sheet</h1><p>Rejected inputs come first, then the worst quality. {NOTICE}</p>\n"
        f"<main>\n{''.join(map(_figure, ordered))}</main></html>\n"
    )


def _figure(tile: Tile) -> str:
    picture = ""
    if tile.picture:
        address = quote(tile.picture, errors="surrogateescape")
        picture = f'<a href="{address}"><img src="{address}" alt="{escape(tile.source)}" loading="lazy"></a>'
    notes = [tile.problem, tile.quality is not None and f"quality {tile.quality:.2f}"]
    caption = f"<b>{escape(tile.source)}</b>" + "".join(f"<span>{escape(note)}</span>" for note in notes if note)
    state = "problem" if tile.problem else "done"
    return f'<figure class="{state}">{picture}<figcaption>{caption}</figcaption></figure>\n'
