"""Nested training on many grey matter maps: beside the same search as a scikit-learn pipeline, and at scale.

./run python benchmarks/brain_training.py peer [MAPS] [FOLDS]
./run python benchmarks/brain_training.py scale [MAPS]

The maps are the template's with smooth noise; in half of them both hippocampi are a little smaller.
"""

import resource
import sys
import time

import numpy as np
from sklearn import decomposition
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from overread import Case
from overread.modalities.brain import BRAIN, REGIONS, measurer, search
from overread.modalities.brain.grids import WORK
from overread.modalities.brain.regions import atlas
from overread.modalities.brain.template import as_vector, template
from overread.modalities.brain.views import smoothed, view
from overread.plan import Plan
from overread.reducers.pca import compact
from overread.reducers.ranking import fisher_ratios
from overread.results import LeftOut
from overread.training import fit_model
from overread.validation.folds import FOLDS, splits
from overread.validation.search import Cohort, Shape
from overread.validation.search import search as choose


def cohort(count):
    random, mean = np.random.default_rng(0), as_vector(template().tissues[1], WORK)
    thinned = np.isin(atlas(), [n for n, region in enumerate(REGIONS) if region.name.endswith("_hippocampus")])
    habits = np.array([smoothed(random.standard_normal(len(mean)), 12) for _ in range(40)])
    blocks, nothing = [], np.empty(0, np.float32)
    for number in range(count):
        noise = smoothed(random.standard_normal(len(mean)), 6) + random.normal(0, 0.5, 40) @ habits
        grey = np.float32(mean * (0.75 + 0.5 * noise) * (1 - 0.06 * (number % 2) * thinned))
        volumes = np.resize([grey.sum(), *[np.nan] * 999], len(BRAIN.blocks[0].scalars))
        each = {"grey": grey, "white": nothing, "whole": nothing, "volumes": volumes, "check": np.ones(4)}
        blocks.append({**each, "fingerprint": measurer.measure("fingerprint", each, None)})
    return [Case(str(number), label="ab"[number % 2]) for number in range(count)], blocks


def train(cases, blocks, **plan):
    start = time.process_time()
    model = fit_model(BRAIN, cases, blocks, Plan(validation="nested", **plan), LeftOut())
    return model, time.process_time() - start


def pipeline(recipe):
    (leading, ranking), name = recipe.reducer.reducers, recipe.view
    return make_pipeline(
        FunctionTransformer(lambda maps: view(name, {"grey": maps})),
        decomposition.PCA(leading.n_components, svd_solver="full"),
        SelectKBest(fisher_ratios, k=ranking.n_features),
        LinearSVC(C=recipe.classifier.C, dual=False),
    )


def peer(count=509, folds=20):
    """The whole search would take the pipeline many hours, so it fits a sample of its candidates and folds."""
    cases, blocks = cohort(int(count))
    model, ours = train(cases, blocks, folds=int(folds))
    maps, study = np.array([each["grey"] for each in blocks]), model.whole_study
    shape = Shape(len(cases), 2, absent=frozenset({"white", "whole"}))
    recipes = [each for each in search.search_space(BRAIN.options(), shape) if not each.on_request]
    seconds, agreed, tested = [], [], list(splits(study.folds[0]))[:3]
    for seen, unseen in tested:
        recipe, calibration = chosen(recipes, maps[seen], study.y[seen])
        start = time.process_time()
        scores = pipeline(recipe).fit(maps[seen], study.y[seen]).decision_function(maps[unseen])
        seconds.append((time.process_time() - start) * ((FOLDS - 1) / FOLDS) ** 2)  # an inner fold is smaller
        theirs = calibration(np.column_stack([-scores, scores]) / 2)
        agreed.append(abs(theirs - study.probabilities[0, 0, unseen]).max())
    fits = (int(folds) + 1) * FOLDS * len(recipes)
    total = fits * np.mean(seconds)
    print(f"Overread {ours:.0f} s, AUC {model.summary.validation.auc.value:.3f}, {len(recipes)} candidates")
    print(f"pipeline {fits} fits of {np.mean(seconds):.1f} s: {total:.0f} s, {total / ours:.0f}x")
    print(f"with smoothing and PCA cached: {total / ours * len({r.view for r in recipes}) / len(recipes):.0f}x")
    print(f"held-out probabilities differ by at most {max(agreed):.1e}")


def chosen(recipes, maps, y):
    """What the inner folds choose, here from a fold's own cases alone."""
    views = {name: compact(view(name, {"grey": maps})) for name in {recipe.view for recipe in recipes}}
    [choice] = choose([recipes], Cohort(views, y, np.arange(len(y))), 0)
    return choice.recipe, choice.calibration


def scale(count=5000):
    model, seconds = train(*cohort(int(count)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{count} maps: {seconds:.0f} s, {peak:.1f} GB, AUC {model.summary.validation.auc.value:.3f}")


if __name__ == "__main__":
    threadpool_limits(1)
    {"peer": peer, "scale": scale}[sys.argv[1]](*sys.argv[2:])
