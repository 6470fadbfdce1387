"""The array type and the few array formulas that several parts share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_CELLS_AT_ONCE = 4_000_000  # 32 MB of distances


def log_softmax(scores: Array) -> Array:
    """Log probabilities along the last axis."""
    shifted: Array = scores - scores.max(axis=-1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return shifted


def probability(odds: Array) -> Array:
    """Of log odds. It cannot overflow, and needs no SciPy."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * odds))


def class_means(X: Array, y: Array) -> Array:
    return np.array([X[y == label].mean(axis=0) for label in range(y.max() + 1)])


def targets(y: Array) -> list[Array]:
    """Each class against the rest, as booleans. Two classes need only the second."""
    return [y == label for label in range(1 if y.max() == 1 else 0, y.max() + 1)]


def unit_rows(images: Array) -> Array:
    rows = images.reshape(len(images), -1)
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6))


def squared_norms(rows: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def squared_distances(queries: Array, cases: Array, norms: Array | None = None) -> Iterator[Array]:
    """Squared Euclidean distances to every case, for a few queries at a time to bound memory."""
    norms = squared_norms(cases) if norms is None else norms
    step = max(1, _CELLS_AT_ONCE // len(cases))
    for start in range(0, len(queries), step):
        some = queries[start : start + step]
        squares = (-2 * some) @ cases.T
        squares += norms
        squares += squared_norms(some)[:, None]
        yield np.maximum(squares, 0, out=squares)
