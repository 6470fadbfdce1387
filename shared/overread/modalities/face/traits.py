"""Find what sets each class's shape apart, from a handful of people a class.

Six people's mean shape is mostly their own faces. So it is explained as a few local changes, such as a part that
is moved or stretched, by Wang and others' sum of single effects (2020). Of the rest, only what exceeds chance stays.
"""

from functools import cache

import numpy as np

from overread.arrays import Array, class_means, log_softmax
from overread.frozen.steps import Affine, Chain, Subspace
from overread.modalities.face.outline import HAIRLINE, places
from overread.modalities.face.shape import as_points, fitted, shape_of, usual

_EYES = ("outer eye", "inner eye", "upper lid", "lower lid")
_BROWS = ("outer brow", "brow", "inner brow", "under brow")
_PARTS = (
    places(*_EYES), places(*_BROWS), places(*_EYES, *_BROWS), HAIRLINE,
    places("nose tip", "upper wing", "wing", "nostril", "subnasale"),
    places("mouth corner", "upper lip", "lower lip", "lip top", "lip seam", "lip bottom"),
    places("jaw angle", "jaw", "lower jaw"), places("lower jaw", "chin side", "chin"),
)  # fmt: skip
_PART_ODDS = 3  # against a bump's
_BUMP_WIDTHS = (0.15, 0.3, 0.55)  # eye distances
_POINT_ERROR = 0.012  # eye distances
_USUAL_PEOPLE = 56  # the weight of the shipped covariance against the cohort's own
_EFFECTS, _EFFECT_VARIANCE, _SWEEPS = 3, 9.0, 12
_UNEXPLAINED = 0.5  # the weight of the distance from all classes' traits


def trait_space(X: Array, y: Array) -> Chain:
    """Shapes to their coordinates along the classes' traits, and their distance from those. A person varies by 1."""
    means, sizes = class_means(X, y), np.bincount(y)
    prior = np.pad(usual()["covariance"], (0, 1))  # the last number is the turn's
    residuals = X - means[y]
    covariance = (residuals.T @ residuals + _USUAL_PEOPLE * prior) / (len(X) - len(means) + _USUAL_PEOPLE)
    variances, axes = np.linalg.eigh(covariance)
    white = axes / np.sqrt(variances + _POINT_ERROR**2)
    changes = _changes() @ white
    changes /= np.linalg.norm(changes, axis=1, keepdims=True)
    centre = X.mean(axis=0)
    chance = (variances / (variances + _POINT_ERROR**2)).sum() / sizes
    traits = _explained((means - centre) @ white, changes, 1 / sizes[:, None], chance)
    directions = np.linalg.svd(traits - traits.mean(axis=0), full_matrices=False)[2][: len(means) - 1]
    gains = np.append(np.ones(len(directions)), _UNEXPLAINED)
    return Chain((
        Subspace(centre, np.eye(X.shape[1]), residual=False),
        Affine(white, np.zeros(X.shape[1])),
        Subspace(np.zeros(X.shape[1]), directions, residual=True),
        Affine(np.diag(gains), np.zeros(len(gains))),
    ))  # fmt: skip


def _explained(means: Array, changes: Array, noise: Array, chance: Array) -> Array:
    """`noise` is each mean's variance along one change, and `chance` its expected squared error in all."""
    effects, common = np.zeros((_EFFECTS, *means.shape)), means.mean(axis=0)
    shrink = _EFFECT_VARIANCE / (_EFFECT_VARIANCE + noise)
    for _ in range(_SWEEPS):
        for effect in effects:
            along = (means - common - effects.sum(axis=0) + effect) @ changes.T
            log_odds = (shrink * along**2 / noise + np.log(1 - shrink)) / 2 - np.log(len(changes))
            chances = np.exp(log_softmax(np.column_stack([log_odds, np.zeros(len(means))])))[:, :-1]  # or no change
            effect[:] = (chances * shrink * along) @ changes
        common = (means - effects.sum(axis=0)).mean(axis=0)
    rest = means - common - effects.sum(axis=0)
    real = 1 - chance * (1 - 1 / len(means)) / np.maximum((rest**2).sum(axis=1), 1e-12)
    return np.asarray(effects.sum(axis=0) + np.maximum(real, 0)[:, None] * rest)


@cache
def _changes() -> Array:
    """(changes, numbers) of a shape: smooth bumps at each point, and each part moved, stretched or slanted."""
    outline = as_points(usual()["outline"])
    half = np.abs(outline.real) + 1j * outline.imag
    outwards, moves = np.tanh(half.real / 0.15), []
    for centre in half[outline.real > -1e-6]:
        for width in _BUMP_WIDTHS:
            bump = np.exp(-(np.abs(half - centre) ** 2) / (2 * width**2))
            moves += [bump * outwards, 1j * bump]
    for part in _PARTS:
        own = half - half[part].mean()
        ways = (outwards, 1j, half.real, own.real, 1j * own.imag, 1j * own.real, own)
        moves += [np.isin(np.arange(len(half)), part) * way for way in ways] * _PART_ODDS
    nudged = outline + 0.01 * (np.real(moves) * np.sign(outline.real.round(6)) + 1j * np.imag(moves))
    return np.pad(shape_of(fitted(nudged, outline)) - shape_of(outline), ((0, 0), (0, 1)))
