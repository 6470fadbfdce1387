"""The evidence of a model that reads an embedding."""

from collections.abc import Mapping

import numpy as np

from overread.arrays import Array, log_softmax
from overread.explain.attribution import log_odds
from overread.frozen.bags import Peak
from overread.frozen.joining import SideBySide
from overread.frozen.steps import Chain, Standardise, Subspace
from overread.learned import PictureOptions
from overread.learned.embedding import heat, patches_of, rarest
from overread.learned.heat_maps import heat_map
from overread.model import Model

_NUDGE = 1e-4


def patch_shares(model: Model, X: Array, label: int, arrays: Mapping[str, Array]) -> Array:
    """What each patch that counts adds to a class's log odds, against the cohort's typical case.

    Of ordered classes it is the log odds of the highest against the lowest: a middle grade has no direction.
    """
    assert isinstance(model.options, PictureOptions)
    projector = model.projector
    assert isinstance(projector, SideBySide)
    chain = projector.steps[1]
    assert isinstance(chain, Chain)
    standardise, subspace = chain.steps
    assert isinstance(standardise, Standardise)
    assert isinstance(subspace, Subspace)
    outputs, patches = projector.each(X), patches_of(arrays, model.options.weights)
    features = np.hstack(outputs)
    nudged = np.vstack([features, features + _NUDGE * np.eye(features.shape[1])])
    logits, graded = model.logits(nudged), model.summary.validation.or_worse
    odds = logits[:, -1] - logits[:, 0] if graded else log_odds(logits, np.full(len(nudged), label))
    slopes = (odds[1:] - odds[0]) / _NUDGE
    of_components = slopes[outputs[0].shape[1] :][: len(subspace.components)]
    adds = heat(patches, of_components @ subspace.components * standardise.gains, standardise.centres)
    if isinstance(peak := projector.steps[-1], Peak):
        # A high peak is the doing of the patches that score highest, and a low one of the whole picture.
        shares = np.exp(log_softmax(peak.scores(X[:, projector.bounds[-2] :])[0]))
        adds += np.bincount(rarest(patches), slopes[-1] * max(features[0, -1], 0) * shares, len(adds))
        adds += slopes[-1] * min(features[0, -1], 0) / len(adds)
    return adds


def heat_maps(model: Model, X: Array, label: int, arrays: Mapping[str, Array]) -> dict[str, bytes]:
    """None for a case that was measured at its own site, whose pictures are not here."""
    if "tiles" not in arrays:
        return {}
    meaning = "a higher grade" if model.summary.validation.or_worse else "the first candidate"
    return {"heat_map": heat_map(arrays, patch_shares(model, X, label, arrays), meaning)}
