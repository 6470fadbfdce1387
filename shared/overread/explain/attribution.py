"""What each input adds to a candidate's log odds: the change when it is given a typical value instead."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from overread.arrays import Array
from overread.frozen.bags import Votes
from overread.frozen.joining import SideBySide
from overread.frozen.steps import Chain, Encode, Residuals, Step, Subspace

Logits = Callable[[Array], Array]

_NUMBERS_AT_ONCE = 4_000_000


def log_odds(logits: Array, labels: Array) -> Array:
    if logits.shape[1] == 2:
        return np.asarray((logits[:, 1] - logits[:, 0]) * (2 * labels - 1))
    own = np.arange(logits.shape[1]) == labels[:, None]
    return np.asarray(logits[own] - np.logaddexp.reduce(np.where(own, -np.inf, logits), axis=1))


def _occlude(logits: Logits, features: Array, labels: Array, masks: Array, typical: Array) -> Array:
    """(cases, masks) drops in log odds when the features under each mask are made typical."""
    return _drops(logits, _after_none(masks), typical, features, labels)


def _after_none(masks: Array) -> Array:
    """The case as it is comes first."""
    return np.concatenate([np.zeros((1, masks.shape[1]), bool), masks])


def _drops(logits: Logits, masks: Array, typical: Array, features: Array, labels: Array) -> Array:
    if len(features) > 1 and len(features) * masks.size > _NUMBERS_AT_ONCE:
        halves = zip(np.array_split(features, 2), np.array_split(labels, 2), strict=True)
        return np.concatenate([_drops(logits, masks, typical, *half) for half in halves])
    occluded = np.where(masks, typical, features[:, None]).reshape(-1, features.shape[1])
    odds = log_odds(logits(occluded), labels.repeat(len(masks))).reshape(-1, len(masks))
    return np.asarray(odds[:, :1] - odds[:, 1:])


def contributions(projector: Encode, logits: Logits, variables: Array) -> Callable[[Array, Array], Array]:
    """From features and labels to the (cases, variables) contributions of some of an encoder's inputs."""
    return partial(_drops, logits, _after_none(variables[:, None] == projector.sources), projector.typical)


def reliance(projector: Encode, logits: Logits, features: Array) -> Array:
    """Each input's share of the mean squared contribution, over a sample of the cohort."""
    variables = np.arange(projector.sources.max() + 1)
    count = int(np.clip(50 * _NUMBERS_AT_ONCE // (len(variables) * features.shape[1]), 10, 300))
    sample = features[np.linspace(0, len(features) - 1, min(count, len(features))).astype(int)]
    labels = logits(sample).argmax(axis=1)
    parts = np.array_split(variables, 1 + len(variables) // 200)
    power = np.concatenate([(contributions(projector, logits, p)(sample, labels) ** 2).mean(axis=0) for p in parts])
    power += 1e-12
    return np.asarray(power / power.sum())


def attribution(step: Step, logits: Logits, view: Array, label: int) -> Array:
    """For one case, what each of a step's inputs adds, given the `logits` of its outputs. Other steps give zeros."""
    match step:
        case Chain(steps=(Residuals() as residuals, *rest)):  # the covariates are no evidence
            return attribution(Chain(tuple(rest)), logits, residuals(view[None])[0], label)
        case Chain(steps=(first, *rest)):
            return attribution(first, lambda X: logits(Chain(tuple(rest))(X)), view, label)
        case Encode():
            return np.asarray(contributions(step, logits, np.arange(len(view)))(step(view[None]), np.array([label]))[0])
        case Subspace():
            return _of_subspace(step, logits, view, label)
        case Votes():
            return _of_votes(step, logits, view, label)
        case SideBySide():
            return _side_by_side(step, logits, view, label)
    return np.zeros(len(view))


def _of_subspace(subspace: Subspace, logits: Logits, view: Array, label: int) -> Array:
    """A component's share is spread over its inputs."""
    features = subspace(view[None])
    masks = np.eye(len(subspace.components), features.shape[1], dtype=bool)
    drops = _occlude(logits, features, np.array([label]), masks, np.zeros(features.shape[1]))[0]
    slopes = np.divide(drops, features[0, : len(masks)], out=np.zeros(len(masks)), where=drops != 0)
    return np.asarray(slopes @ subspace.components * (view - subspace.mean))


def _of_votes(votes: Votes, logits: Logits, view: Array, label: int) -> Array:
    """A part's share goes to its first number."""
    parts, adds = np.arange(len(view)) // votes.width, np.zeros(len(view))
    masks = parts == np.arange(parts[-1] + 1)[:, None]
    adds[:: votes.width] = _occlude(lambda X: logits(votes(X)), view[None], np.array([label]), masks, view * np.nan)[0]
    return adds


def _side_by_side(projector: SideBySide, logits: Logits, view: Array, label: int) -> Array:
    outputs, adds = projector.each(view[None]), np.zeros(len(view))

    def with_the_others(place: int, X: Array) -> Array:
        return logits(np.hstack([X if n == place else each.repeat(len(X), 0) for n, each in enumerate(outputs)]))

    for place, (start, stop) in enumerate(pairwise(projector.bounds)):
        adds[start:stop] = attribution(projector.steps[place], partial(with_the_others, place), view[start:stop], label)
    return adds
