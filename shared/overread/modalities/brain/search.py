"""The pipelines that validation may choose from for brains: smoothing, PCA, Fisher ranking and a linear SVM."""

from overread.classifiers import KNN, LDA, SVM, Logistic, MixtureOfExperts, RobustLP
from overread.errors import CannotTrain
from overread.modalities.brain import INPUTS, BrainOptions
from overread.modalities.brain.exhibits import exhibits
from overread.modalities.brain.views import view_name
from overread.reducers import PCA, FisherRanking, InTurn, Leading
from overread.validation.search import Recipe, Shape

__all__ = ["exhibits", "search_space"]

# The defaults come first.
_FWHM_MM = (8, 6, 10, 12, 4, 2)
_COUNTS = (20, 5, 60, 150)
_LARGE = 1500  # cases, above which only the first input is tried at every smoothing


def search_space(options: BrainOptions, shape: Shape) -> list[Recipe]:
    inputs = [each for each in INPUTS if options.input in (None, each) and each not in shape.absent]
    if not inputs:
        raise CannotTrain(f"input={options.input} needs T1 scans, and the cohort holds grey matter maps.")
    widths = (options.smoothing,) if options.smoothing else _FWHM_MM
    counts = [options.components] if options.components else [n for n in _COUNTS if n < 2.5 * shape.cases or n <= 20]
    most = max(*_COUNTS, *counts)
    components, others = PCA(most, residual=True), (Logistic(C=10), LDA(), KNN(k=5), RobustLP(l1=0.002))
    rankings = [InTurn((Leading(most), FisherRanking(count))) for count in counts]
    proportional = options.proportional and not shape.absent  # a map does not show its cranium
    recipes = []
    for block in inputs:
        for fwhm_mm in widths if shape.cases <= _LARGE or block == inputs[0] else widths[:1]:
            view = view_name(block, fwhm_mm, proportional and block != "whole")
            recipes += [Recipe(view, components, ranking, SVM(C=1)) for ranking in rankings]
            recipes += [
                Recipe(view, components, ranking, classifier, on_request=True)
                for ranking in rankings[:2]
                for classifier in (*others, MixtureOfExperts(n_init=1))
            ]
    return recipes
