"""The exact best subset of variables for logistic regression, by branch and bound (after Furnival and Wilson)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from overread.arrays import Array, targets
from overread.frozen.steps import Take
from overread.logistic import fit_logistic
from overread.reducers.base import Reducer

_RIDGE = 1e-4  # keeps separable and collinear fits finite


@dataclass(frozen=True)
class Subset:
    """`exact` is false if the search ran out of fits; the subset is then the best that it had found."""

    variables: tuple[int, ...]
    bic: float
    fits: int
    exact: bool


def best_subset(X: Array, y: Array, sources: Sequence[int] | None = None, max_fits: int = 20_000) -> Subset:
    """The variables with the least BIC for a boolean `y`. Columns with equal `sources` are one variable.

    No subset fits better than the set that holds it, so a branch is dropped once its largest
    member's deviance, plus the penalty for the variables that it must keep, is no better than the best.
    """
    owners = np.append(np.arange(X.shape[1]) if sources is None else sources, -1)
    Z = np.vstack([((X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)).T, np.ones(len(X))])
    y, ridge = y.astype(float), np.full(len(Z), _RIDGE)
    blocks = {int(variable): Z[owners == variable] for variable in np.unique(owners[:-1])}
    cost = {
        v: np.log(len(X)) * max(1, np.linalg.matrix_rank(block @ block.T, rtol=1e-9)) for v, block in blocks.items()
    }
    best, least, fits = tuple(cost), np.inf, 0
    # Each entry: a bound on its BIC, the variables that it keeps, those that it may drop, and starting weights.
    branches: list[tuple[float, tuple[int, ...], tuple[int, ...], Array]] = [(0.0, (), tuple(cost), np.zeros(len(Z)))]
    while branches and fits < max_fits:
        bound, kept, free, start = branches.pop()
        if bound >= least:
            continue
        used = np.isin(owners, (*kept, *free, -1))
        deviance, weights, covariance = fit_logistic(Z[used], y, start[used], ridge[used])
        fits += 1
        if (bic := deviance + sum(cost[v] for v in (*kept, *free))) < least:
            best, least = tuple(sorted((*kept, *free))), bic
        drops = {}
        for variable in free:  # Wald's statistic, and where the other weights go without it
            its = owners[used] == variable
            pull = np.linalg.solve(covariance[np.ix_(its, its)], weights[its])
            without = np.zeros(len(Z))
            without[used] = weights - covariance[:, its] @ pull if abs(weights).max() < 5 else 0
            drops[variable] = (weights[its] @ pull, without)
        order = tuple(sorted(free, key=lambda variable: -drops[variable][0]))
        # The strongest is dropped in the largest branch, which is cut soonest; the weakest is tried first.
        for place, variable in enumerate(order):
            keeps = (*kept, *order[:place])
            branches.append((deviance + sum(cost[v] for v in keeps), keeps, order[place + 1 :], drops[variable][1]))
    return Subset(best, float(least + np.log(len(X))), fits, not any(branch[0] < least for branch in branches))


class BestSubset(Reducer):
    """Keep the columns of the logistic regression with the least BIC, for any class against the rest.

    The search stops after `max_fits` fits for each class.
    """

    needs_labels = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {"max_fits": [int]}

    def __init__(self, max_fits: int = 1000) -> None:
        self.max_fits = max_fits

    def freeze(self, X: Array, y: Array) -> Take:
        kept = {column for target in targets(y) for column in best_subset(X, target, None, self.max_fits).variables}
        return Take(np.array(sorted(kept) or [0]))
