"""Odds ratios with intervals, for a two-class mixture of experts. Logistic regression is a mixture of one."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import coo_array
from scipy.special import expit, softmax

from overread.arrays import Array
from overread.frozen.predictors import Mixture
from overread.results import Estimate
from overread.validation.intervals import Z

_LARGEST_LOG = 50.0


@dataclass(frozen=True)
class LogOdds:
    """The weights of one linear score, without its intercept, and their covariance."""

    weights: Array
    covariance: Array

    def ratio(self, change: Array) -> Estimate:
        """The odds ratio for a change of the features."""
        centre, reach = change @ self.weights, Z * np.sqrt(max(change @ self.covariance @ change, 0))
        value, low, high = np.exp(np.clip([centre, centre - reach, centre + reach], -_LARGEST_LOG, _LARGEST_LOG))
        return Estimate(value=value, low=low, high=high)


def log_odds(mixture: Mixture, X: Array, y: Array, groups: Array, positive: int) -> tuple[list[LogOdds], list[LogOdds]]:
    """Each expert's log odds of the positive class, and the gate's of each later expert against the first.

    The covariance is the inverse of the observed information (Louis's formula) plus the fit's
    penalty. Where groups hold several cases, the variance that their likeness adds is added.
    """
    design, ill = np.column_stack([X, np.ones(len(X))]), y == positive
    experts = (mixture.experts[..., positive] - mixture.experts[..., 1 - positive]).T
    gates = (mixture.gate - mixture.gate[:, :1]).T
    count, width = experts.shape
    risk, gate = expit(design @ experts.T), softmax(design @ gates.T, axis=1)
    posterior = gate * np.where(ill[:, None], risk, 1 - risk) + np.finfo(float).tiny
    posterior /= posterior.sum(axis=1, keepdims=True)

    # Derivatives are by the linear scores first: the experts', then those of the gate but for the first.
    own = np.eye(count)
    slopes = np.concatenate([own * (ill[:, None] - risk)[:, None], (own - gate[:, None])[..., 1:]], axis=2)
    score = np.einsum("ne,nes->ns", posterior, slopes)
    curvature = score[:, :, None] * score[:, None] - np.einsum("ne,nes,net->nst", posterior, slopes, slopes)
    curvature[:, :count, :count] += own * (posterior * risk * (1 - risk))[:, None]
    curvature[:, count:, count:] += (own * gate[:, None] - gate[:, :, None] * gate[:, None])[:, 1:, 1:]
    sides = range(2 * count - 1)
    information = np.block([[(design.T * curvature[:, s, t]) @ design for t in sides] for s in sides])
    apart, ridge, pooling = own - 1 / count, np.diag(mixture.ridge), np.diag(mixture.pooling)
    penalty = block_diag(
        (np.kron(own, ridge) + np.kron(apart, pooling)) / 2, np.kron(apart[1:, 1:], ridge + pooling)
    )  # a log odds is the difference of two penalised weights
    sizes, axes = np.linalg.eigh(information + penalty)
    covariance = axes / np.maximum(sizes, mixture.ridge.min() / 10) @ axes.T
    if len(np.unique(groups)) < len(groups):
        each = (score[:, :, None] * design[:, None]).reshape(len(X), -1)
        totals = coo_array((np.ones(len(X)), (groups, np.arange(len(X))))) @ each
        sizes, axes = np.linalg.eigh(covariance @ (totals.T @ totals - each.T @ each) @ covariance)
        covariance += axes * np.maximum(sizes, 0) @ axes.T
    parts = [slice(side * width, (side + 1) * width - 1) for side in sides]
    found = [LogOdds(w[:-1], covariance[p, p]) for w, p in zip([*experts, *gates[1:]], parts, strict=True)]
    return found[:count], found[count:]
