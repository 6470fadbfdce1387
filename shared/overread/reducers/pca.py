"""Principal components."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from overread.arrays import Array
from overread.frozen.steps import Subspace
from overread.reducers.base import Reducer


class PCA(Reducer):
    """Principal components, quick for far more columns than cases (Turk and Pentland's eigenfaces).

    It decomposes the smaller of the covariance and the Gram matrix, so n cases of d columns cost
    O(n d min(n, d)). At most `n_components` are kept, and never one without variance. With
    `residual`, a last output gives each case's distance from the components' span.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_components": [Interval(Integral, 1, None, closed="left"), None],
        "residual": ["boolean"],
    }

    def __init__(self, n_components: int | None = None, residual: bool = False) -> None:
        self.n_components = n_components
        self.residual = residual

    def freeze(self, X: Array, y: Array) -> Subspace:
        mean = X.mean(axis=0)
        centred = X - mean
        wide = X.shape[1] > len(X)
        scatter = centred @ centred.T if wide else centred.T @ centred
        energies, vectors = np.linalg.eigh(scatter.astype(np.float64))
        rank = int((energies > energies[-1] * 10 * np.finfo(X.dtype).eps).sum())
        if rank == 0:
            return Subspace(mean, np.eye(1, X.shape[1], dtype=X.dtype), self.residual)
        kept = min(rank, self.n_components or rank)
        energies, vectors = energies[::-1][:kept], vectors[:, ::-1][:, :kept]
        components = (vectors / np.sqrt(energies)).T.astype(X.dtype) @ centred if wide else vectors.T
        components *= np.sign(components[np.arange(kept), np.abs(components).argmax(axis=1)])[:, None]
        return Subspace(mean, components.astype(X.dtype), self.residual)
