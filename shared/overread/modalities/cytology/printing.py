"""Tell print from cells: the network takes letters of some sizes and weights for nuclei."""

import cv2
import numpy as np

from overread.arrays import Array
from overread.modalities.cytology import contours as c

_RADIUS_PX, _SIDE_PX = 6, 384  # the window that is judged, and the size that its nuclei are brought to
_LEAST_LETTERS, _LEAST_PAPER, _LEAST_INK = 5, 0.5, 0.08
_IN_LINES = 0.35  # pages gave 0.38 or more, but for one in small bold type. Stained fields gave up to 0.28
_NEUTRAL = 0.25  # the spread of the ink's density over red, green and blue, against its mean


def is_print(picture: Array, nuclei: Array) -> bool:
    """Whether the middle of the `nuclei` is mostly blank, and what is dark there is black and lies in lines."""
    if len(nuclei) < _LEAST_LETTERS:
        return False
    grey = cv2.cvtColor(window := _middle(picture, nuclei), cv2.COLOR_RGB2GRAY)
    lit = cv2.morphologyEx(cv2.blur(grey, (3, 3)), cv2.MORPH_CLOSE, np.ones((6 * _RADIUS_PX + 1,) * 2, np.uint8))
    darkness = cv2.subtract(lit, grey)
    level, ink = cv2.threshold(darkness, 0, 1, cv2.THRESH_OTSU)
    if (paper := darkness < level / 2).mean() < _LEAST_PAPER or ink.mean() < _LEAST_INK:
        return False
    density = np.log1p(window[paper].mean(axis=0)) - np.log1p(window[ink > 0].mean(axis=0))
    return bool(np.ptp(density) < _NEUTRAL * density.mean() and _in_lines(ink) > _IN_LINES)


def _middle(picture: Array, nuclei: Array) -> Array:
    zoom, middles = _RADIUS_PX / float(np.median(c.radii(nuclei))), c.centroids(nuclei)
    centre, reach = middles[abs(middles - middles.mean()).argmin()], _SIDE_PX / zoom / 2
    window = picture[tuple(slice(max(0, round(at - reach)), round(at + reach)) for at in (centre.imag, centre.real))]
    size = [max(1, round(zoom * side)) for side in window.shape[1::-1]]
    return cv2.resize(window, size, interpolation=cv2.INTER_AREA)


def _in_lines(ink: Array) -> float:
    """The largest share of the spectrum in one direction, less that at right angles, which a grid has too."""
    power = abs(np.fft.rfft2(ink - ink.mean(), (_SIDE_PX, _SIDE_PX))) ** 2
    waves = np.fft.rfftfreq(_SIDE_PX) + 1j * np.fft.fftfreq(_SIDE_PX)[:, None]
    band = (abs(waves) > 1 / (20 * _RADIUS_PX)) & (abs(waves) < 1 / (1.5 * _RADIUS_PX))
    shares = np.bincount((np.angle(waves[band], deg=True) // 5 % 36).astype(int), power[band] / power[band].sum(), 36)
    shares += np.roll(shares, 1) + np.roll(shares, -1)
    return float((shares - np.roll(shares, 18)).max())
