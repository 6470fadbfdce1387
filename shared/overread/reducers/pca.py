"""Principal components."""

from typing import Any, ClassVar

import numpy as np
from scipy.linalg.lapack import dpstrf
from sklearn.utils.extmath import randomized_svd

from overread.arrays import Array
from overread.constraints import COUNT
from overread.frozen.steps import Subspace
from overread.reducers.base import Reducer

_EXACT = 1500  # cases or columns, above which a whole decomposition takes longer than a second


class PCA(Reducer):
    """Principal components, quick for far more columns than cases (Turk and Pentland's eigenfaces).

    It decomposes the smaller of the covariance and the Gram matrix, so n cases of d columns cost
    O(n d min(n, d)). At most `n_components` are kept, and never one without variance. With
    `residual`, a last output gives each case's distance from the components' span. A few components
    of a matrix that is large both ways come from a seeded randomised SVD.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_components": [COUNT, None],
        "residual": ["boolean"],
    }

    def __init__(self, n_components: int | None = None, residual: bool = False) -> None:
        self.n_components = n_components
        self.residual = residual

    def freeze(self, X: Array, y: Array) -> Subspace:
        mean = X.mean(axis=0)
        centred = X - mean
        if self.n_components and min(X.shape) > max(_EXACT, 5 * self.n_components):
            components = randomized_svd(centred, self.n_components, n_iter=4, random_state=0)[2]
            return Subspace(mean, np.ascontiguousarray(components), self.residual)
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


def compact(X: Array) -> Array:
    """The same cases at the same distances from each other, in no more columns than there are cases.

    That is a shift and a rotation, so PCA on any subset of the cases gives the coordinates that it would give on
    `X`, and nothing leaks between folds. The rows are those of the Gram matrix's pivoted Cholesky factor.
    """
    gram = np.zeros((len(X), len(X)))
    for some in np.array_split(X, 1 + X.shape[1] // 10_000, axis=1):
        centred = some - some.mean(axis=0)
        gram += centred @ centred.T
    factor, order, rank, _ = dpstrf(gram.T, lower=1, overwrite_a=1)
    return np.asarray(np.tril(factor[:, : max(rank, 1)].astype(X.dtype))[np.argsort(order)])
