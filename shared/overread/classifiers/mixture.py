"""A mixture of logistic experts under a softmax gate."""

from typing import Any, ClassVar

import numpy as np
from scipy.optimize import minimize
from sklearn.utils import check_random_state

from overread.arrays import Array
from overread.classifiers.base import Classifier
from overread.constraints import COUNT, NOT_NEGATIVE, POSITIVE
from overread.frozen.predictors import Mixture

_INTERCEPT_PENALTY = 0.01  # of the weights' penalty: just enough to keep an unused expert finite
_TINY = np.finfo(float).tiny


def _to_shares(scores: Array, axis: int) -> Array:
    """The softmax, in place. A fit takes thousands, and on a small cohort SciPy's costs several times as much."""
    scores -= scores.max(axis, keepdims=True)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis, keepdims=True)
    return scores


class MixtureOfExperts(Classifier):
    """P(class | x) = sum over experts e of gate(e | x) * expert_e(class | x).

    L-BFGS maximises that likelihood with an L2 penalty of strength 1 / `C` on standardised features,
    from `n_init` starts. `pooling` is a further penalty on how much the experts differ, which
    draws the mixture towards one logistic regression. Predictions weigh the experts by the gate
    alone: the posterior weights that fitting uses depend on the label.
    """

    kind = "me"
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_experts": [COUNT],
        "C": [POSITIVE],
        "pooling": [NOT_NEGATIVE],
        "n_init": [COUNT],
        "random_state": ["random_state"],
    }

    def __init__(
        self, n_experts: int = 2, C: float = 1.0, pooling: float = 0.0, n_init: int = 2, random_state: Any = 0
    ) -> None:
        self.n_experts = n_experts
        self.C = C
        self.pooling = pooling
        self.n_init = n_init
        self.random_state = random_state

    def freeze(self, X: Array, y: Array) -> Mixture:
        n, d = X.shape
        centre, spread = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0)
        # Cases run along the last axis, so that sums over experts and classes add whole rows.
        Z = np.vstack([((X - centre) / spread).T, np.ones(n)])
        truth = 1.0 * (np.arange(y.max() + 1)[:, None] == y)
        shape = (self.n_experts, 1 + len(truth), d + 1)  # for each expert: its gate row, then its classes
        penalty = np.append(np.ones(d), _INTERCEPT_PENALTY) / self.C
        pooling = np.append(np.full(d, self.pooling), self.pooling / 10)

        def loss(flat: Array) -> tuple[float, Array]:
            weights = flat.reshape(shape)
            scores = (flat.reshape(-1, d + 1) @ Z).reshape(*shape[:2], n)
            gate, experts = _to_shares(scores[:, 0], axis=0), _to_shares(scores[:, 1:], axis=1)
            joint = gate * np.einsum("ecn,cn->en", experts, truth) + _TINY
            likelihood = joint.sum(axis=0)
            posterior = joint / likelihood
            # The scores' places now take the loss's derivatives by them.
            gate -= posterior
            experts -= truth
            experts *= posterior[:, None]
            pull = penalty * weights + pooling * (weights - weights.sum(axis=0) / len(weights))
            gradient = (scores.reshape(-1, n) @ Z.T).reshape(shape) + pull
            return (pull.ravel() @ flat / 2 - np.log(likelihood).sum()) / n, gradient.ravel() / n

        random = check_random_state(self.random_state)
        starts = random.normal(scale=1 / np.sqrt(d + 1), size=(self.n_init, np.prod(shape)))
        options = {"maxiter": 300, "ftol": 1e-7}
        fits = [minimize(loss, start, jac=True, method="L-BFGS-B", options=options) for start in starts]
        weights = min(fits, key=lambda fit: fit.fun).x.reshape(shape)
        weights[..., :-1] /= spread
        weights[..., -1] -= weights[..., :-1] @ centre
        scale = np.append(spread, 1) ** 2
        return Mixture(weights[:, 0].T, weights[:, 1:].transpose(2, 0, 1), penalty * scale, pooling * scale)
