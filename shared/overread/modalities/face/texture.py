"""What a face's surface looks like, whatever the light: local binary patterns, gradients and shading."""

import cv2
import numpy as np

from overread.arrays import Array
from overread.modalities.face.portrait import HEIGHT, OVAL, WIDTH, halved

# Rows and columns of cells, and bins. Cells are wide, because a turning head moves the face sideways.
LBP_SHAPE, HOG_SHAPE, SHADING_SHAPE = (8, 4, 59), (12, 5, 12), (HEIGHT // 2, WIDTH // 2, 1)

_RADIUS_PX = 3
_DARK = 4  # grey levels, under which the logarithm would magnify only noise
_FINE_PX, _LIGHT_PX, _CONTRAST_PX = 0.8, 3.0, 8.0

# The mouth counts for less, because a smile changes it.
_SAY = np.interp(np.linspace(0, 1, HEIGHT), (0.5, 0.65), (1, 0.75))[:, None].astype(np.float32)
_AREAS = {
    shape: cv2.resize(OVAL * _SAY**2, shape[1::-1], interpolation=cv2.INTER_AREA)[..., None]
    for shape in (LBP_SHAPE, HOG_SHAPE)
}

_codes = np.arange(256)
_is_uniform = np.bitwise_count(_codes ^ (_codes >> 1 | (_codes & 1) << 7)) <= 2
_LBP_BINS = np.where(_is_uniform, _is_uniform.cumsum() - 1, LBP_SHAPE[2] - 1)


def evenly_lit(crop: Array, mask: Array) -> Array:
    """Local contrast from -1 to 1, after Tan and Triggs (2010). No pixel outside the mask has a say in it."""

    def blurred(image: Array, sigma_px: float) -> Array:
        weighed, weights = (cv2.GaussianBlur(each, (0, 0), sigma_px) for each in (image * mask, mask))
        return np.asarray(weighed / (weights + 1e-4))

    log = np.log(crop.astype(np.float32) + _DARK)
    detail = blurred(log, _FINE_PX) - blurred(log, _LIGHT_PX)
    return np.asarray(np.tanh(detail / (2 * np.sqrt(blurred(detail**2 * mask, _CONTRAST_PX)) + 0.01)) * (mask > 0))


def lbp(contrast: Array, mask: Array) -> Array:
    """Histograms of uniform local binary patterns (Ahonen and others, 2006)."""
    codes = np.zeros(contrast.shape, np.uint8)
    for bit in range(8):
        step = _RADIUS_PX * np.exp(0.25j * np.pi * bit)
        shift = np.array([[1, 0, step.real], [0, 1, step.imag]])
        codes |= (cv2.warpAffine(contrast, shift, (WIDTH, HEIGHT)) > contrast).view(np.uint8) << bit
    votes = np.zeros((HEIGHT, WIDTH, LBP_SHAPE[2]), np.float32)
    np.put_along_axis(votes, _LBP_BINS[codes][..., None], mask[..., None], axis=2)
    return _histograms(votes, LBP_SHAPE)


def hog(contrast: Array, mask: Array) -> Array:
    """Histograms of oriented gradients (Dalal and Triggs, 2005), with their sign."""
    down, across = np.gradient(contrast)
    bins, strength = HOG_SHAPE[2], (np.sqrt(np.hypot(down, across)) * mask)[..., None]
    lower, share = np.divmod(np.arctan2(down, across)[..., None] / (2 * np.pi) * bins, 1)
    votes = np.zeros((HEIGHT, WIDTH, bins), np.float32)
    np.put_along_axis(votes, lower.astype(int) % bins, strength * (1 - share), axis=2)
    np.put_along_axis(votes, (lower.astype(int) + 1) % bins, strength * share, axis=2)
    return _histograms(votes, HOG_SHAPE)


def shading(contrast: Array, mask: Array) -> Array:
    return _unit(halved(contrast * mask * _SAY))


def _histograms(votes: Array, shape: tuple[int, int, int]) -> Array:
    """Cells overlap, so that a shift of a pixel changes little. Square roots make distances Hellinger's."""

    def shares(cells: int, pixels: int) -> Array:
        apart = (np.arange(pixels) + 0.5) * cells / pixels - (np.arange(cells)[:, None] + 0.5)
        return np.asarray(np.exp(-2 * apart**2), np.float32)

    rows = (shares(shape[0], HEIGHT) @ votes.reshape(HEIGHT, -1)).reshape(shape[0], WIDTH, -1)
    histograms = shares(shape[1], WIDTH) @ rows
    return _unit(np.sqrt(histograms / (histograms.sum(axis=2, keepdims=True) + 1e-6) * _AREAS[shape]))


def _unit(values: Array) -> Array:
    return np.asarray(values.ravel() / max(float(np.linalg.norm(values)), 1e-6))
