"""The report's part on who was studied, and how the classes differ in each variable."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import stats

from overread.arrays import Array
from overread.model import Model
from overread.report.exhibits import UNDEFINED, Exhibit, p_value
from overread.study import Study

_CLASSES_SIDE_BY_SIDE = 6
_VARIABLES, _LEVELS = 60, 12


def group_test(values: Array, y: Array, categorical: bool) -> float | None:
    """Whether a variable differs between classes: Welch's test for numbers, Pearson's for categories."""
    known = ~np.isnan(values)
    values, y = values[known], y[known]
    if categorical:
        counts = stats.contingency.crosstab(values, y).count
        if counts.shape == (2, 2) and counts.min() < 5:
            return float(stats.fisher_exact(counts).pvalue)
        return float(stats.chi2_contingency(counts, correction=False).pvalue) if min(counts.shape) > 1 else None
    samples = [each for label in np.unique(y) if len(each := values[y == label]) > 1 and np.ptp(each) > 0]
    return float(stats.f_oneway(*samples, equal_var=False).pvalue) if len(samples) > 1 else None


def cohort(model: Model, study: Study) -> Iterator[Exhibit]:
    summary = model.summary
    side_by_side = len(summary.classes) <= _CLASSES_SIDE_BY_SIDE
    members = [study.y >= 0, *(study.y == label for label in range(len(summary.classes) * side_by_side))]
    header = ["Variable", "All", *summary.classes[: len(members) - 1], "Missing", "p"]
    rows: list[Sequence[object]] = [["Cases", *(int(some.sum()) for some in members), "", ""]]
    rows.append(["Independent groups", *(len(np.unique(study.groups[some])) for some in members), "", ""])
    columns = study.columns
    variables = list(zip(columns.names, columns.categories, study.values.T, strict=True)) if columns else []
    if len(variables) > _VARIABLES and model.variables:
        reliance = dict(zip(model.variables.names, model.reliance, strict=True))
        variables.sort(key=lambda variable: -reliance.get(variable[0], 0))
    caption = f"Only {_VARIABLES} of the {len(variables)} variables are shown. " * (len(variables) > _VARIABLES)
    variables = variables[:_VARIABLES]
    variables += [
        (each.name, each.levels, np.where(each.codes < 0, np.nan, each.codes))
        for each in study.subgroups
        if not (columns and each.name in columns.names)
    ]
    one_each = np.unique(study.groups * len(summary.classes) + study.y, return_index=True)[1]
    for name, levels, values in variables:
        known = ~np.isnan(values)
        ending = [f"{1 - known.mean():.1%}", p_value(group_test(values[one_each], study.y[one_each], bool(levels)))]
        samples = [values[some & known] for some in members]
        rows.append([name, *("" if levels else _mean_and_sd(sample) for sample in samples), *ending])
        for code, level in enumerate((levels or ())[:_LEVELS]):
            shares = (f"{(s == code).sum()} ({(s == code).mean():.0%})" if len(s) else UNDEFINED for s in samples)
            rows.append([f"\N{EM SPACE}{level}", *shares, "", ""])
    caption += (
        "Mean ± SD, or count (share). p is Welch's test for numbers and Pearson's or Fisher's for categories, "
        "on one case of each group, and not corrected for the number of tests."
    )
    yield Exhibit("Cohort", caption, [header, *rows])
    left_out = [["No label", summary.left_out.unlabelled], ["Could not be read or measured", summary.left_out.rejected]]
    yield Exhibit("Exclusions", "No case is left out for a missing value.", [["Reason", "Inputs"], *left_out])


def _mean_and_sd(values: Array) -> str:
    if len(values) < 2:
        return f"{values[0]:.4g}" if len(values) else UNDEFINED
    spread = values.std(ddof=1)
    digits = int(np.clip(2 - np.floor(np.log10(spread or 1)), 0, 6))
    return f"{values.mean():.{digits}f} ± {spread:.{digits}f}"
