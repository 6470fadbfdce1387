"""Charts in one style that also reads in grey print."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from overread.arrays import Array
from overread.report.exhibits import Picture

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
GUIDE: dict[str, Any] = {"color": "#888888", "linewidth": 0.8, "linestyle": ":"}

_DASHES = ("-", "--", "-.", (0, (1, 1)))
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "overread",
    "text.parse_math": False,  # a label may hold a dollar sign
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
}


def short(label: str) -> str:
    """At most 28 printable characters. A leading underscore would hide it from a legend."""
    text = "".join(c if c.isprintable() else " " for c in label)
    return " " * text.startswith("_") + (text if len(text) <= 28 else text[:27] + "…")


@contextmanager
def chart(
    into: list[Picture], x: str, y: str, size: tuple[float, float] = (3.7, 3.3), png: bool = False
) -> Iterator[Axes]:
    """Axes to draw on, which become a picture at the end of the block. A case's pictures must be `png`."""
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, with its own fonts
        figure = Figure(size, layout="constrained")
        axes = figure.add_subplot(xlabel=x, ylabel=y)
        yield axes
        if axes.get_legend_handles_labels()[0]:
            axes.legend()
        file = io.BytesIO()
        unsaid = ("Software",) if png else ("Creator", "Date", "Format", "Type")
        figure.savefig(file, format="png" if png else "svg", metadata=dict.fromkeys(unsaid))
    into.append(Picture(file.getvalue(), "image/png" if png else "image/svg+xml"))


def lines(axes: Axes, curves: Mapping[str, tuple[Array, Array]], marker: str = "") -> None:
    for index, (name, (x, y)) in enumerate(curves.items()):
        style = {"color": COLOURS[index % len(COLOURS)], "linestyle": _DASHES[index % len(_DASHES)]}
        axes.plot(x, y, label=short(name), linewidth=1.4, marker=marker, markersize=3, **style)  # type: ignore[arg-type]


def heatmap(names: Sequence[str], shades: Array, x: str = "", y: str = "", texts: Array | None = None) -> Picture:
    """A square table of shades. `texts` are written into the cells while they fit."""
    pictures: list[Picture] = []
    side = float(np.clip(2.6 + 0.32 * len(names), 3.4, 7.2))
    signed = bool(np.nanmin(shades) < 0)
    with chart(pictures, x, y, (side + 0.5, side)) as axes:
        top = np.nanmax(shades)
        image = axes.imshow(shades, cmap="RdBu_r" if signed else "Blues", vmin=-top if signed else 0)
        if len(names) <= 60:
            labels, size = [short(name) for name in names], 9 if len(names) <= 20 else 6
            upright = max(map(len, labels)) > (10 if len(names) <= 4 else 3)
            axes.set_xticks(range(len(names)), labels, rotation=90 * upright, fontsize=size)
            axes.set_yticks(range(len(names)), labels, fontsize=size)
        if texts is None or len(names) > 16:
            axes.figure.colorbar(image, ax=axes, shrink=0.7)
        else:
            for (row, column), text in np.ndenumerate(texts):
                dark = sum(image.cmap(image.norm(shades[row, column]))[:3]) < 1.5 and not np.isnan(shades[row, column])
                axes.text(column, row, str(text), ha="center", va="center", color="white" if dark else "black")
    return pictures[0]
