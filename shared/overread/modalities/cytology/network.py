"""Show a field to the shipped network, tile by tile, at the size that suits it. training/cytology trains it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from overread.arrays import Array
from overread.networks import session

USUAL_DIAMETER = 20  # px; what the network was mostly shown
TILE = 1024
MARGIN = 96  # of surroundings, beyond which the network's answer no longer changes

_STRIDE = 16  # of the coarsest level, which a tile's corner and sides must be multiples of
_POINTER_STEP = 8  # px
_PROBE, _PROBES = 160, 10  # px a side, and how many at most
_ZOOMS = (1 / 12, 3)
_NEAR_ENOUGH = 0.36  # the log of a zoom that gains nothing
_SLIGHT = 0.1
_SOME_NUCLEI, _ENOUGH_NUCLEI = 150, 12_000  # px


@dataclass(frozen=True)
class Maps:
    """The network's answer to a window of the zoomed field, whose top left pixel is `corner`.

    `odds` are each pixel's log odds of lying in a nucleus. The others have a cell for each 2 x 2 pixels: the log odds
    of its `depth` in the nucleus, the `centres` that it points to, and the log of the field's nuclear size over the
    usual one.
    """

    corner: complex
    odds: Array
    depth: Array
    centres: Array
    scale: Array


@dataclass(frozen=True)
class Tile:
    """A window of the zoomed field. It answers for the nuclei whose centres lie from `low` up to `high`."""

    corner: complex
    size: tuple[int, int]
    low: complex
    high: complex

    def owns(self, points: Array, slack: float = 0) -> Array:
        after, before = points - self.low, self.high - points
        return np.asarray((np.fmin(after.real, after.imag) >= -slack) & (np.fmin(before.real, before.imag) > -slack))


@dataclass(frozen=True)
class Lens:
    """A field, magnified by `zoom`."""

    picture: Array
    zoom: float
    gain: float

    @cached_property
    def size(self) -> tuple[int, int]:
        height, width = self.picture.shape[:2]
        return max(1, round(width * self.zoom)), max(1, round(height * self.zoom))

    def to_field(self, points: Array) -> Array:
        return (points + 0.5 + 0.5j) / self.zoom - 0.5 - 0.5j

    def from_field(self, points: Array) -> Array:
        return (points + 0.5 + 0.5j) * self.zoom - 0.5 - 0.5j

    def tiles(self) -> Iterator[Tile]:
        across, down = (list(_spans(side)) for side in self.size)
        for top, height, above, below in down:
            for left, width, before, after in across:
                yield Tile(complex(left, top), (width, height), complex(before, above), complex(after, below))

    def look(self, corner: complex, size: tuple[int, int]) -> Maps:
        width, height = size
        window = self._window(int(corner.real), int(corner.imag), width, height)
        padded = cv2.copyMakeBorder(window, 0, -height % _STRIDE, 0, -width % _STRIDE, cv2.BORDER_REPLICATE)
        lit = cv2.convertScaleAbs(padded, alpha=self.gain).transpose(2, 0, 1)[None].astype(np.float32, order="C")
        maps = session(__package__, "nuclei").run(None, {"picture": lit})[0][0]
        maps = maps[:, : (height + 1) // 2, : (width + 1) // 2]
        rows, columns = maps.shape[1:]
        odds = np.empty((2 * rows, 2 * columns), np.float32)
        odds[::2, ::2], odds[::2, 1::2], odds[1::2, ::2], odds[1::2, 1::2] = maps[:4]
        x, y = (2 * np.arange(count, dtype=np.float32) + 0.5 for count in (columns, rows))
        centres = cv2.merge([x + _POINTER_STEP * maps[5], y[:, None] + _POINTER_STEP * maps[6]])
        return Maps(corner, odds[:height, :width], maps[4], centres, maps[7])

    @cached_property
    def _shrunk(self) -> Array:
        if min(self.picture.shape[:2]) * self.zoom < 1:
            return cv2.resize(self.picture, self.size, interpolation=cv2.INTER_AREA)
        return cv2.resize(self.picture, None, None, self.zoom, self.zoom, cv2.INTER_AREA)

    def _window(self, left: int, top: int, width: int, height: int) -> Array:
        if self.zoom <= 1:
            return (self.picture if self.zoom == 1 else self._shrunk)[top : top + height, left : left + width]
        start = self.to_field(np.array(complex(left, top)))
        back = np.array([[1 / self.zoom, 0, start.real], [0, 1 / self.zoom, start.imag]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self.picture, back, (width, height), None, flags, cv2.BORDER_REPLICATE)


def _spans(side: int) -> Iterator[tuple[int, int, float, float]]:
    """Along one side: each tile's start and length, and the stretch that it answers for."""
    count = max(1, -(-(side - 2 * MARGIN) // TILE))
    cuts = [side * number // count // _STRIDE * _STRIDE for number in range(1, count)]
    for low, high in zip([-np.inf, *cuts], [*cuts, np.inf], strict=True):
        start = int(max(low - MARGIN, 0))
        yield start, int(min(high + MARGIN, side)) - start, low, high


def focus(picture: Array, fallback: float = 1) -> Lens:
    """The lens under which the field's nuclei have about the usual size, whatever the objective and the exposure."""
    step = max(1, max(picture.shape) // 256)
    white = float(np.percentile(picture[::step, ::step].max(axis=2), 99.5))
    gain = float(np.clip(200 / max(white, 1), 1, 8))
    for zoom in (1, 1 / 4, 2):
        if (excess := _excess(Lens(picture, zoom, gain))) is not None:
            break
    else:
        return Lens(picture, float(np.clip(fallback, *_ZOOMS)), gain)
    for _ in range(3):  # far from the usual size the network only knows which way to go
        if abs(excess) < _NEAR_ENOUGH:
            break
        zoom = float(np.clip(2 ** (round(4 * np.log2(zoom / np.exp(excess))) / 4), *_ZOOMS))
        excess = _excess(Lens(picture, zoom, gain)) or 0.0
    # In a magnified smear, granules pass for nuclei of the usual size. Half the zoom then suits it too.
    if excess > _SLIGHT and zoom / 2 >= _ZOOMS[0] and (_excess(Lens(picture, zoom / 2, gain)) or -1) > -_SLIGHT:
        zoom /= 2
    return Lens(picture, zoom, gain)


def _excess(lens: Lens) -> float | None:
    """The log of the nuclei's size over the usual one, in the windows with the most dark spots."""
    width, height = (min(side, _PROBE) for side in lens.size)
    cell = min(width, height, 8)
    grid = (lens.size[0] // cell, lens.size[1] // cell)
    step = max(1, int(cell / lens.zoom / 2))
    coarse = cv2.resize(lens.picture[::step, ::step, 0], grid, interpolation=cv2.INTER_AREA)
    spots = cv2.morphologyEx(coarse, cv2.MORPH_BLACKHAT, np.ones((5, 5), np.uint8)).astype(np.float32)
    across, down = width // cell, height // cell
    interest = cv2.blur(spots * spots, (across, down), anchor=(0, 0))
    interest = interest[: (lens.size[1] - height) // cell + 1, : (lens.size[0] - width) // cell + 1]
    scales: list[Array] = []
    while len(scales) < _PROBES and interest.max() >= 0 and 4 * sum(map(len, scales)) < _ENOUGH_NUCLEI:
        row, column = map(int, np.unravel_index(interest.argmax(), interest.shape))
        interest[max(0, row - down + 1) : row + down, max(0, column - across + 1) : column + across] = -1
        maps = lens.look(complex(column, row) * cell, (width, height))
        scales.append(maps.scale[maps.odds[::2, ::2] > 0])
    found = np.concatenate(scales)
    return float(np.median(found)) if 4 * len(found) >= _SOME_NUCLEI else None
