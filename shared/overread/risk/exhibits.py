"""The report's part on a table's risk factors and latent subgroups."""

from collections.abc import Iterator, Mapping
from itertools import chain

import numpy as np

from overread.arrays import Array
from overread.classifiers import MixtureOfExperts
from overread.frozen.predictors import Mixture
from overread.frozen.steps import Encode, Take
from overread.model import Model
from overread.reducers import Encoder
from overread.reducers.subset import best_subset
from overread.report.exhibits import Exhibit, interval
from overread.risk.odds import LogOdds, log_odds
from overread.study import Study
from overread.tables.columns import Columns
from overread.validation.search import Cohort

_MOST_FEATURES = 60
_MOST_CASES = 200_000
_NO_PENALTY = 1000.0  # as C: only enough to keep separated classes finite


def risk_exhibits(model: Model, study: Study) -> list[Exhibit]:
    columns = model.columns
    assert columns is not None
    cohort = Cohort({"row": study.values}, study.y, study.groups).sample(_MOST_CASES, model.summary.seed)
    encoder = Encoder(columns.categorical).freeze(cohort.views["row"], cohort.y)
    found: list[Exhibit] = []
    if model.positive is not None and len(encoder.sources) <= _MOST_FEATURES:
        found += _risk_factors(model, columns, encoder, cohort, model.positive)
    if isinstance(model.scorer.steps[-1], Mixture):
        found += _mixture(model, columns, cohort, model.scorer.steps[-1])
    return found


def _risk_factors(model: Model, columns: Columns, encoder: Encode, cohort: Cohort, positive: int) -> Iterator[Exhibit]:
    X = encoder(cohort.views["row"])
    subset = best_subset(X, cohort.y == positive, encoder.sources.tolist(), max_fits=int(4e8 / (X.size + 50_000)))
    chosen = ", ".join(columns.names[index] for index in subset.variables) or "no variable at all"
    search = "an exact search" if subset.exact else "a search that was cut short, so a better one may exist"
    yield Exhibit(
        "Best subset",
        f"The logistic regression with the least BIC ({subset.bic:.1f}) uses {chosen}. It comes from {search} "
        f"({subset.fits} fits). The option subset=true trains on a subset that is chosen inside the folds.",
    )
    regression = MixtureOfExperts(n_experts=1, C=_NO_PENALTY, n_init=1).freeze(X, cohort.y)
    [odds], _ = log_odds(regression, X, cohort.y, cohort.groups, positive)
    caption = (
        f"Of the class “{model.summary.positive}”, from one logistic regression on all variables, with 95% intervals. "
        "They describe the cohort, whichever classifier the model uses."
    )
    yield Exhibit("Odds ratios", caption, _odds_table(columns, encoder, np.arange(X.shape[1]), {"Odds ratio": odds}))


def _mixture(model: Model, columns: Columns, cohort: Cohort, mixture: Mixture) -> Iterator[Exhibit]:
    rows, experts = cohort.views["row"], mixture.gate.shape[1]
    features = model.projector(rows)
    gate = model.gate(features)

    def profile(name: str, values: Array, style: str) -> list[str]:
        known = ~np.isnan(values)
        return [name, *(f"{mean:{style}}" for mean in values[known] @ gate[known] / gate[known].sum(axis=0))]

    table = [["", *(f"Subgroup {n + 1}" for n in range(experts))], ["Share", *(f"{s:.1%}" for s in gate.mean(axis=0))]]
    table += [
        profile(f"Confirmed {name}", 1.0 * (cohort.y == c), ".1%") for c, name in enumerate(model.summary.classes)
    ]
    for name, levels, values in list(zip(columns.names, columns.categories, rows.T, strict=True))[:_MOST_FEATURES]:
        shares = (np.where(np.isnan(values), np.nan, values == code) for code in range(len(levels or ())))
        table += [profile(f"{name} = {level}", s, ".1%") for level, s in zip(levels or (), shares, strict=True)]
        table += [] if levels else [profile(name, values, ".4g")]
    caption = "Means, with each case weighted by the gate, which never sees the label."
    if not any(
        b.name == "logistic regression" and (b.auc_difference.low or 0) > 0 for b in model.summary.validation.baselines
    ):
        caption += " The mixture does no better than logistic regression, so these subgroups may not be real."
    yield Exhibit("Subgroups", caption, table)

    reducers = model.scorer.steps[:-1]
    if (
        model.positive is None
        or not isinstance(model.projector, Encode)
        or not all(isinstance(r, Take) for r in reducers)
    ):
        return
    kept = next((r.columns for r in reducers if isinstance(r, Take)), np.arange(features.shape[1]))
    of_experts, of_gate = log_odds(mixture, features[:, kept], cohort.y, cohort.groups, model.positive)
    caveat = "The fit is penalised and was chosen on these cases, so the intervals are approximate."
    for title, subject, scores in (
        (
            "each expert",
            f"Of the class “{model.summary.positive}”.",
            {f"Expert {n}": o for n, o in enumerate(of_experts, 1)},
        ),
        ("the gate", "Of a subgroup against the first.", {f"Subgroup {n}": o for n, o in enumerate(of_gate, 2)}),
    ):
        yield Exhibit(
            f"Odds ratios of {title}", f"{subject} {caveat}", _odds_table(columns, model.projector, kept, scores)
        )


def _odds_table(columns: Columns, encoder: Encode, kept: Array, scores: Mapping[str, LogOdds]) -> list[list[str]]:
    """Numbers per unit and per standard deviation, and each category against the commonest."""
    table = [["Variable", *chain.from_iterable((f"{name} per unit", "per SD") for name in scores)]]
    names, each = encoder.names(columns.names, columns.categories), np.eye(len(encoder.sources))[:, kept]
    for index, source in enumerate(encoder.sources):
        siblings = np.flatnonzero(encoder.sources == source)
        usual = siblings[encoder.fills[siblings].argmax()]
        if np.isnan(encoder.levels[index]):
            name, changes = names[index], [each[index] * encoder.gains[index], each[index]]
        else:
            name, changes = (
                f"{names[index]} (against {names[usual].partition(' = ')[2]})",
                [each[index] - each[usual], None],
            )
        if changes[0].any():
            ratios = ("" if c is None else interval(odds.ratio(c), "#.4g") for odds in scores.values() for c in changes)
            table.append([name, *ratios])
    return table
