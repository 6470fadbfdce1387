"""A face's proportions: its outline with place, size, tilt and the difference between its halves taken out."""

from functools import cache
from importlib.resources import files

import numpy as np
from safetensors.numpy import load

from overread.arrays import Array
from overread.modalities.face.outline import HAIRLINE, MIRRORED, PAIRS, TEMPLATE_POINTS, places

_RIGHT = np.arange(1, 2 * len(PAIRS), 2)
_HALF = np.append(_RIGHT, np.arange(2 * len(PAIRS), len(TEMPLATE_POINTS)))
POINT_OF = np.append(_RIGHT, _HALF)  # for each of a shape's numbers: the x of each pair, then every y

_STEADINESS = np.where(np.isin(np.arange(len(TEMPLATE_POINTS)), HAIRLINE), 0.05, 1)  # a haircut moves the hairline


@cache
def usual() -> dict[str, Array]:
    """The `outline` of the average healthy adult, in eye distances, and the `covariance` of their shapes."""
    return load(files(__package__).joinpath("usual.safetensors").read_bytes())


def as_points(numbers: Array) -> Array:
    """Complex points from the (..., 2 * points) numbers in which they are stored."""
    return np.asarray(numbers[..., ::2] + 1j * numbers[..., 1::2])


def as_numbers(points: Array) -> Array:
    return np.stack([points.real, points.imag], axis=-1).reshape(*points.shape[:-1], -1)


def fitted(outlines: Array, target: Array) -> Array:
    """Moved, turned and scaled onto `target` (Procrustes), then averaged with their mirror images.

    A slightly turned head widens one half as it narrows the other, so that average is steady.
    """
    centred = outlines - np.average(outlines, axis=-1, weights=_STEADINESS)[..., None]
    turned = centred / (centred @ (_STEADINESS * target.conj()) / (_STEADINESS @ np.abs(target) ** 2))[..., None]
    return np.asarray((turned - turned[..., MIRRORED].conj()) / 2)


def shape_of(symmetric: Array) -> Array:
    """The free numbers of fitted outlines."""
    return np.concatenate([symmetric[..., _RIGHT].real, symmetric[..., _HALF].imag], axis=-1)


def proportions(symmetric: Array) -> Array:
    """The numbers that `PROPORTIONS` names: shares of the face's width at the temples, and then an angle."""

    def at(*names: str) -> complex:
        """On the photo's right, where x is half of a width."""
        return complex(np.mean([symmetric[places(name)[-1]] for name in names]))

    eye, brow = at("inner eye", "outer eye"), at("brow", "under brow")
    widths = [eye, at("outer eye") - at("inner eye"), at("wing"), at("mouth corner"), at("jaw angle")]
    heights = [
        eye - brow, at("subnasale") - eye, at("lip top") - at("subnasale"), at("chin") - at("lip seam"),
    ]  # fmt: skip
    lengths = np.append(np.real(widths) * [2, 1, 2, 2, 2], np.imag(heights)) / (2 * at("temple").real)
    return np.append(lengths, -np.angle(at("outer eye") - at("inner eye"), deg=True))
