"""Learn from held-out patients how unlike the cohort a case must be to count as unknown."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from overread.abilities import Guarded
from overread.arrays import Array
from overread.frozen.atlas import Atlas
from overread.frozen.guard import Guard
from overread.frozen.joining import SideBySide
from overread.learned import EMBEDDING
from overread.learned.features import Summaries
from overread.learned.layout import summarised
from overread.modality import Modality
from overread.reducers import Reducer
from overread.validation.folds import deal_folds, splits
from overread.validation.search import Cohort, Recipe

_SIMILARITY_SAMPLE = 400  # cases a fold; more would not move a 1% quantile
_ATLAS_SAMPLE = 50_000
_UNVALIDATED_THRESHOLD = 0.5  # as far from every case as two cases typically are from each other
_MOST_EXTRAPOLATION, _WIDEST_MARGIN = 0.4, 1.5
_CASES_TO_GUARD, _GUARD_MARGIN = 8, 1.25


def threshold_for(modality: Modality, recipe: Recipe, cohort: Cohort, seed: int) -> float:
    """Similarity is 2^-(distance^2), so a margin on the distance is a power of the similarity.

    Too few patients cannot show how far the rare one lies, so their tail is drawn out as far as it is long.
    """
    similarities = _held_out_similarities(recipe.features, recipe.view, cohort, seed)
    if not len(similarities):
        return _UNVALIDATED_THRESHOLD
    least = np.quantile(similarities, modality.unknown_share, method="lower")
    tail = np.sqrt(np.log(max(least, 1e-300)) / min(np.log(max(np.median(similarities), 1e-300)), -1e-9))
    unseen = np.clip(np.log2(2 / (modality.unknown_share * len(similarities))) / 4, 0, _MOST_EXTRAPOLATION)
    return float(least ** (max(modality.unknown_margin, min(tail**unseen, _WIDEST_MARGIN)) ** 2))


def guard_for(modality: Modality, blocks: Sequence[Mapping[str, Array]], cohort: Cohort, seed: int) -> Guard | None:
    """The modality's own guard, or else the vision model's if the cases were embedded."""
    if blocks and isinstance(measurer := modality.measurer, Guarded) and (own := measurer.guard(blocks)):
        return own
    return _embedding_guard(blocks, cohort, seed) if blocks and EMBEDDING.name in blocks[0] else None


def _embedding_guard(blocks: Sequence[Mapping[str, Array]], cohort: Cohort, seed: int) -> Guard | None:
    """Its threshold lies well beyond the farthest held-out patients, so that it stops only what is of another kind."""
    name, features = EMBEDDING.name, Summaries(64)
    X = np.array([each[name][: summarised(len(each[name]))] for each in blocks])
    similarities = _held_out_similarities(features, name, replace(cohort, views={name: X}), seed)
    if len(similarities) < _CASES_TO_GUARD:
        return None
    projector = SideBySide(np.array([0, X.shape[1]]), (features.freeze(X, cohort.y),))
    threshold = float(np.quantile(similarities, 0.02) ** _GUARD_MARGIN**2)
    reason = "To the vision model it looks like none of the confirmed cases."
    return Guard(name, projector, Atlas.of(projector(X)), threshold, reason)


def _held_out_similarities(features: Reducer, view: str, cohort: Cohort, seed: int) -> Array:
    """How similar unseen patients of known classes look to their nearest confirmed case."""
    cohort = cohort.sample(_ATLAS_SAMPLE, seed)
    X, found = cohort.views[view], [np.empty(0)]
    for train, test in splits(deal_folds(cohort.y, cohort.groups, seed)):
        projector = features.freeze(seen := X[train], cohort.y[train])
        sample = np.random.default_rng(seed).permutation(test)[:_SIMILARITY_SAMPLE]
        found.append(Atlas.of(projector(seen)).nearest(projector(X[sample]), 1)[1][:, 0])
    return np.concatenate(found)
