"""Bennett and Mangasarian's robust linear program, and its tree of planes."""

from typing import Any, ClassVar

import numpy as np
from scipy.optimize import linprog

from overread.arrays import Array, targets
from overread.classifiers.base import Classifier
from overread.constraints import COUNT, NOT_NEGATIVE
from overread.errors import CannotTrain
from overread.frozen.predictors import Planes


def robust_plane(X: Array, positive: Array, l1: float) -> Array:
    """The plane (w, -gamma) between the m positive cases A and the k others B that solves

        minimise  sum(y) / m + sum(z) / k + l1 * |w|_1
        so that   A w - gamma + y >= 1,   B w - gamma - z <= -1,   y, z >= 0.

    HiGHS is given the dual, which has a row for each feature instead of one for each case.
    The plane is that dual's multipliers.
    """
    n, d = X.shape
    signed = np.where(positive, 1.0, -1.0)[:, None] * np.column_stack([X, np.ones(n)])
    # Scaled by n, so that the bounds stay far above the solver's tolerance.
    caps = n / np.where(positive, positive.sum(), n - positive.sum())
    solved = linprog(
        np.concatenate([-np.ones(n), np.zeros(d)]),
        A_eq=np.hstack([signed.T, np.eye(d + 1, d)]),
        b_eq=np.zeros(d + 1),
        bounds=np.vstack([np.column_stack([np.zeros(n), caps]), np.tile([-l1 * n, l1 * n], (d, 1))]),
        method="highs",
        options={"presolve": False},
    )
    if not solved.success:
        raise CannotTrain(f"The linear program could not be solved: {solved.message}")
    return np.asarray(-solved.eqlin.marginals)


class RobustLP(Classifier):
    """Separating planes that minimise each class's mean distance on the wrong side.

    A side that still holds both classes is split again, to `max_depth` planes deep, as long as the
    new planes make fewer errors there (the multisurface method, MSM-T). `l1` drives weights to zero,
    and assumes features of like scale. More than two classes are each set against the rest.
    """

    kind = "lp"
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "l1": [NOT_NEGATIVE],
        "max_depth": [COUNT],
    }

    def __init__(self, l1: float = 0.0, max_depth: int = 1) -> None:
        self.l1 = l1
        self.max_depth = max_depth

    def freeze(self, X: Array, y: Array) -> Planes:
        planes: list[Array] = []
        children: list[list[int]] = []

        def grow(X: Array, positive: Array, depth: int) -> int:
            """Add a tree, and count its errors. A branch that lowers them by nothing is cut off again."""
            planes.append(plane := robust_plane(X, positive, self.l1))
            children.append(links := [-1, -1])
            above = X @ plane[:-1] + plane[-1] > 0
            errors = [int((positive[side] != branch).sum()) for branch, side in enumerate((~above, above))]
            for branch, side in enumerate((~above, above)):
                if depth < self.max_depth and 0 < errors[branch] < side.sum() < len(X):
                    first = len(planes)
                    if (fewer := grow(X[side], positive[side], depth + 1)) < errors[branch]:
                        links[branch], errors[branch] = first, fewer
                    else:
                        del planes[first:], children[first:]
            return sum(errors)

        roots = []
        for target in targets(y):
            roots.append(len(planes))
            grow(X, target, 1)
        stacked = np.column_stack(planes)
        return Planes(stacked[:-1], stacked[-1], np.array(children), np.array(roots))
