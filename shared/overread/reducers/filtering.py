"""Leave doubtful cases out of training."""

from typing import Any, ClassVar

import numpy as np

from overread.arrays import Array, squared_distances
from overread.frozen.steps import Chain, Step
from overread.reducers.base import Reducer

_LEAST_KEPT = 3  # cases of a class
_ROUNDS = 100


class KMeansFilter(Reducer):
    """Leave out of training the cases that k-means puts into another class's cluster.

    Each cluster starts at its class's mean. The filter looks at labels, so it only ever chooses
    what is learned from: transforming returns every case as it came.
    """

    needs_labels = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    def freeze(self, X: Array, y: Array) -> Step:
        return Chain(())

    def learn(self, X: Array, y: Array) -> tuple[Step, Array]:
        # Lloyd's algorithm, but an emptied cluster stays where it is: scikit-learn would move it to another class.
        clusters, centres = y, np.zeros((y.max() + 1, X.shape[1]))
        for _ in range(_ROUNDS):
            for cluster in np.unique(clusters):
                centres[cluster] = X[clusters == cluster].mean(axis=0)
            before, clusters = clusters, np.concatenate([d.argmin(axis=1) for d in squared_distances(X, centres)])
            if (clusters == before).all():
                break
        emptied = np.bincount(y, clusters == y) < _LEAST_KEPT
        return self.freeze(X, y), np.flatnonzero((clusters == y) | emptied[y])
