"""95% intervals that treat each group of cases, such as a patient, as one draw."""

import numpy as np

from overread.arrays import Array
from overread.results import Estimate

Z = 1.959964


def count_groups(groups: Array) -> int:
    return int(np.count_nonzero(np.bincount(groups)))


def variance(influence: Array, groups: Array) -> float:
    """The variance of an estimate to whose error each case adds `influence`."""
    totals = np.bincount(groups, influence)
    return float(totals @ totals)


def normal(value: float, its_variance: float, least: float = -np.inf, most: float = np.inf) -> Estimate:
    reach = Z * np.sqrt(its_variance)
    return Estimate(value=value, low=max(value - reach, least), high=min(value + reach, most))


def mean(values: Array, groups: Array, least: float = -np.inf, most: float = np.inf) -> Estimate:
    n = count_groups(groups)
    its_variance = variance((values - values.mean()) / len(values), groups) * n / max(n - 1, 1)
    return normal(values.mean(), its_variance, least, most)


def wilson(share: float, n: float) -> Estimate:
    centre = (share + Z**2 / (2 * n)) / (1 + Z**2 / n)
    reach = Z * np.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    return Estimate(value=share, low=np.clip(centre - reach, 0, share), high=np.clip(centre + reach, share, 1))


def effective_cases(hits: Array, groups: Array) -> float:
    """How many independent cases would give the same variance."""
    share, independent = hits.mean(), count_groups(groups)
    spread = variance((hits - share) / len(hits), groups)
    return float(np.clip(share * (1 - share) / spread, independent, len(hits))) if spread else independent


def proportion(hits: Array, groups: Array) -> Estimate:
    return wilson(hits.mean(), effective_cases(hits, groups)) if len(hits) else Estimate()
