"""The face paper's own check: eigenfaces and the nearest neighbour, leaving one patient out at a time."""

import numpy as np

from overread.arrays import Array


def leave_one_out(X: Array, y: Array, groups: Array, components: int | None = None) -> Array:
    """The class that each face gets from eigenfaces fitted anew without its group.

    The pixels are multiplied only once, into a Gram matrix, from which each fold's eigenfaces follow. With
    all of them kept a fold needs no decomposition: what a face has outside their span is as far from one
    training face as from another, so its nearest neighbour is the one in pixels.
    """
    centred = X - X.mean(axis=0, dtype=float)
    gram, predicted = centred @ centred.T, np.empty_like(y)
    for group in np.unique(groups):
        test, train = np.flatnonzero(groups == group), np.flatnonzero(groups != group)
        if components is None or components >= len(train) - 1:
            distances = gram[train, train] - 2 * gram[np.ix_(test, train)]
        else:
            products = gram[:, train] - gram[np.ix_(train, train)].mean(axis=0)
            products -= products.mean(axis=1, keepdims=True)
            energies, vectors = np.linalg.eigh(products[train])
            weights = products @ (vectors[:, -components:] / np.sqrt(np.maximum(energies[-components:], 1e-12)))
            distances = (weights[train] ** 2).sum(axis=1) - 2 * weights[test] @ weights[train].T
        predicted[test] = y[train[distances.argmin(axis=1)]]
    return predicted
