"""Join a face's texture and its shape, each weighed by what the classes turn out to be."""

from typing import Any, ClassVar

import numpy as np

from overread.arrays import Array
from overread.classifiers.scatter import whitener
from overread.frozen.joining import Rescale, SideBySide
from overread.frozen.steps import Affine, Chain, Subspace
from overread.modalities.face.shape import POINT_OF
from overread.modalities.face.traits import trait_space
from overread.reducers import PCA, Reducer

_COMPONENTS = 150
_SHRINKAGE = 0.4
# How much more alike two faces of one class look than two of different classes, as cosines of texture.
# People who only share a trait differ by about 0.02, and photos of one person by 0.3 or more.
_STRANGERS, _LOOKALIKES = 0.08, 0.22
_LEAST_TEXTURE = 0.02  # so that a face that looks like no one's is still far from all
_CASES_TO_WEIGH_ON = 2000


class Texture(Reducer):
    """Principal components, with what varies within a class played down, at length 1: distances are then cosines."""

    needs_labels = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    def freeze(self, X: Array, y: Array) -> Chain:
        subspace = PCA(_COMPONENTS, residual=True).freeze(X, y)
        return _textured(subspace, subspace(X), y, 1.0)


class Traits(Reducer):
    """A shape's place along the traits that set the classes apart."""

    needs_labels = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    def freeze(self, X: Array, y: Array) -> Chain:
        return _shaped(X, y, 1.0)


class Ensemble(Reducer):
    """`Texture` of the first columns beside `Traits` of the last.

    Texture leads where a class's faces look alike, and shape where they are strangers who share a trait.
    That takes no held-out cases to see, so it also works with two photos a class.
    """

    needs_labels = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    def freeze(self, X: Array, y: Array) -> SideBySide:
        split = X.shape[1] - len(POINT_OF) - 1
        subspace = PCA(_COMPONENTS, residual=True).freeze(X[:, :split], y)
        components = subspace(X[:, :split])
        share = _texture_share(components, y)
        steps = [
            _textured(subspace, components, y, share),
            *([_shaped(X[:, split:], y, 1 - share)] if share < 1 else []),
        ]
        return SideBySide(np.array([0, split, X.shape[1]])[: len(steps) + 1], tuple(steps))


def _textured(subspace: Subspace, components: Array, y: Array, share: float) -> Chain:
    white = whitener(components, y, _SHRINKAGE)
    return Chain((subspace, Affine(white, np.zeros(len(white))), Rescale(float(np.sqrt(share)))))


def _shaped(X: Array, y: Array, share: float) -> Chain:
    """With a total variance of `share`, as the texture has."""
    space = trait_space(X.astype(float), y)
    features = space(X)
    gain = np.sqrt(share / (features.var(axis=0).sum() + 1e-9))
    return Chain((*space.steps, Affine(gain * np.eye(features.shape[1]), np.zeros(features.shape[1]))))


def _texture_share(components: Array, y: Array) -> float:
    """Medians, so that several photos of a patient do not make a class of strangers look alike."""
    step = -(-len(y) // _CASES_TO_WEIGH_ON)
    directions, y = Rescale(1.0)(components[::step]), y[::step]
    cosines, pairs, same = directions @ directions.T, np.tri(len(y), k=-1, dtype=bool), y[:, None] == y
    if not (pairs & same).any() or same.all():
        return 1.0
    gap = np.median(cosines[pairs & same]) - np.median(cosines[pairs & ~same])
    return float(np.interp(gap, (_STRANGERS, _LOOKALIKES), (_LEAST_TEXTURE, 1)))
