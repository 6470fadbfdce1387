"""Put together all that validation needs: arrays, groups, folds, candidates and baselines."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from overread.abilities import Baselined
from overread.arrays import Array
from overread.cases import Case
from overread.classifiers import Logistic
from overread.cohort import screening
from overread.cohort.covariates import learn_covariates
from overread.cohort.facts import Facts
from overread.cohort.labels import Labels, find_classes
from overread.cohort.stacking import Stacked
from overread.errors import CannotTrain, WrongCall
from overread.learned import EMBEDDING, KINDS, PictureOptions
from overread.learned.space import learned_space
from overread.learned.views import kind_of, view_of
from overread.measuring import named_scalars
from overread.modality import Modality, Options
from overread.plan import Plan
from overread.reducers import BestVariable, RegressOut
from overread.reducers.pca import compact
from overread.study import Strata
from overread.tables import cells
from overread.tables.columns import Columns, learn_columns
from overread.tables.names import match_names, some_of
from overread.validation.folds import patients_by_class
from overread.validation.groups import duplicate_rows, equal_pairs, join_groups
from overread.validation.schemes import Scheme, choose_scheme
from overread.validation.search import Cohort, Recipe, Shape

VARIABLES = "variables"  # the view that holds the named variables

_PLACES_FOR_EACH_CLASS = 3


@dataclass
class Remarks:
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Assembly:
    """`columns` describes the view VARIABLES. `confounder` is a place that folds cannot separate from the label.

    A wide modality's cohort holds compact views, and `whole_view` gives one as a reading will have it.
    """

    cohort: Cohort
    labels: Labels
    columns: Columns | None
    scheme: Scheme
    recipes: list[Recipe]
    baselines: dict[str, list[Recipe]]
    subgroups: tuple[Strata, ...]
    confounder: str | None
    remarks: Remarks
    covariates: Columns | None
    whole_view: Callable[[str], Array]


def assemble(
    modality: Modality, cases: Sequence[Case], measured: Sequence[Mapping[str, Array]], plan: Plan, options: Options
) -> Assembly:
    """`measured` holds each case's blocks, and is empty when the cases are rows."""
    blocks = Stacked(measured)
    labels = find_classes([case.label or "" for case in cases], plan, modality.takes_rows)
    facts, remarks, y = Facts(cases), Remarks(), labels.y
    followed = [place for place in map(facts.strata, facts.places()) if screening.follows(place, y)]
    if modality.takes_rows:
        apart = [plan.group, plan.by_site, plan.by_period, *(place.name for place in followed)]
        columns, X = _table_variables(cases, facts, plan.columns, apart, y, remarks)
        duplicates, copies = duplicate_rows(X)
    else:
        columns, X = _scalar_variables(modality, blocks, facts)
        duplicates = copies = modality.measurer.duplicates(blocks)
    if conflicts := screening.conflicting_duplicates(copies, y):
        remarks.warnings.append(f"{conflicts} cases are duplicates with different labels. They share a fold.")

    links = [equal_pairs(case.patient for case in cases), duplicates]
    links += [_pairs(facts.strata(plan.group, "group"))] if plan.group else []
    groups, grouped_by, confounder = _group_places(followed, y, links, remarks)
    sites = facts.strata(plan.by_site, "by_site").codes if plan.by_site else None
    scheme = choose_scheme(plan, y, groups, facts.periods(plan.by_period) if plan.by_period else sites)
    if grouped_by := list(dict.fromkeys(filter(None, [plan.group, *grouped_by]))):
        scheme = replace(scheme, name=f"{scheme.name}; grouped by {' and '.join(grouped_by)}")

    categorical = columns.categorical if columns else ()
    shape = Shape(len(cases), len(labels.classes), X.shape[1], categorical, blocks.absent)
    space = modality.learner.search_space(options, shape)
    if isinstance(options, PictureOptions) and options.backbone:
        length = len(measured[0][EMBEDDING.name])
        space = learned_space(space, length, shape, plan.ordered is not None, options.measurements)
    covariates, known = None, np.empty((len(cases), 0), np.float32)
    if options.covariates:
        scalars = [named_scalars(modality, each) for each in measured]
        places = [name for name in match_names(facts.places(), options.covariates) if name]
        covariates, known = learn_covariates(options.covariates, cases, scalars, places)
        regressed = {r.features: RegressOut(r.features, known.shape[1], covariates.categorical) for r in space}
        space = [replace(recipe, features=regressed[recipe.features]) for recipe in space]
    recipes = _candidates(space, plan, len(cases), remarks)
    baselines = {}
    if columns:
        single = BestVariable(categorical)
        name = f"{columns.names[single.freeze(X, y).sources[0]]} alone"
        baselines[name] = [Recipe(VARIABLES, single, None, Logistic())]
    if isinstance(learner := modality.learner, Baselined):
        baselines |= {name: [recipe] for name, recipe in learner.baselines().items()}
    teams = {name: [recipe for recipe in recipes if kind_of(recipe.view) == kind] for kind, name in KINDS.items()}
    baselines |= teams if all(teams.values()) else {}
    baselines["logistic regression"] = [next(recipe for recipe in space if recipe.classifier.kind == "logistic")]

    def view(name: str, compacted: bool) -> Array:
        values = X if modality.takes_rows else view_of(modality, name, blocks)
        values = compact(values) if compacted else values
        return np.hstack([values, known.astype(values.dtype)]) if covariates else values

    names = {recipe.view for team in (recipes, *baselines.values()) for recipe in team} - {VARIABLES}
    names |= {*modality.report_views}
    views = {VARIABLES: X} | {name: view(name, modality.wide) for name in names}
    subgroups = facts.subgroups([plan.by_site, plan.by_period, plan.group])
    return Assembly(
        Cohort(views, y, groups),
        labels,
        columns,
        scheme,
        recipes,
        baselines,
        subgroups,
        confounder,
        remarks,
        covariates,
        lambda name: view(name, False) if modality.wide else views[name],
    )


def _table_variables(
    cases: Sequence[Case], facts: Facts, chosen: list[str] | None, apart: list[str | None], y: Array, remarks: Remarks
) -> tuple[Columns | None, Array]:
    """The `chosen` columns, or else all that are not kept `apart` and do not leak the label."""
    if chosen is None:
        left_out = match_names(filter(None, apart), facts.columns)
        names = [name for name in facts.columns if name not in left_out]
    else:
        found = match_names(chosen, facts.columns)
        if absent := [name for name, match in zip(chosen, found, strict=True) if match is None]:
            raise WrongCall(f"There is no column {some_of(absent)}. The columns are {some_of(facts.columns, 40)}.")
        names = [name for name in dict.fromkeys(found) if name]
    for header in {tuple(case.measurements) for case in cases}:
        if absent := [name for name, match in zip(names, match_names(names, header), strict=True) if not match]:
            remarks.notes.append(f"Some of the tables have no column {some_of(absent)}; there it counts as missing.")
    columns, X, notes = learn_columns(cases, names)
    remarks.notes += notes
    leaks = screening.leaks(columns, X, y)
    outcome = "It is left out, unless you choose the columns." if chosen is None else "The figures may flatter."
    remarks.warnings += [f"Column {name!r} {looks}. {outcome}" for name, looks in leaks.items()]
    if leaks and chosen is None:
        kept = [index for index, name in enumerate(columns.names) if name not in leaks]
        if not kept:
            raise CannotTrain(" ".join(["No column can be learned from.", *remarks.warnings]))
        columns, X = columns.only(kept), X[:, kept]
    if perfect := [name for name in screening.separators(columns, X, y) if name not in leaks]:
        remarks.warnings.append(f"{some_of(perfect)} alone gives every label. Check that it is known beforehand.")
    return columns, X


def _scalar_variables(modality: Modality, blocks: Mapping[str, Array], facts: Facts) -> tuple[Columns | None, Array]:
    """What a baseline may use: the modality's named numbers, and the age."""
    named = {
        name: values
        for b in modality.blocks
        if b.scalars and b.name in blocks
        for name, values in zip(b.scalars, blocks[b.name].T, strict=True)
    }
    if age := match_names(["age"], facts.names)[0]:
        named[age] = np.array([v if isinstance(v, float) else np.nan for v in map(cells.value, facts.values(age))])
    named = {name: values for name, values in named.items() if not np.isnan(values).all()}
    X = np.column_stack([np.empty((len(facts), 0)), *named.values()])
    return Columns.of(tuple(named), (None,) * len(named), X) if named else None, X


def _pairs(strata: Strata) -> Array:
    return equal_pairs(None if code < 0 else code for code in strata.codes.tolist())


def _group_places(
    followed: Sequence[Strata], y: Array, links: list[Array], remarks: Remarks
) -> tuple[Array, list[str], str | None]:
    """Hold out together each place that the label follows, if enough places remain to learn from."""
    grouped_by, confounder = [], None
    for place in followed:
        if patients_by_class(y, join_groups(len(y), *links, _pairs(place))).min() >= _PLACES_FOR_EACH_CLASS:
            links, outcome = [*links, _pairs(place)], f"Each {place.name} stays in one fold."
            grouped_by.append(place.name)
        else:
            confounder, outcome = place.name, "No validation can tell the two apart: add cases from more places."
        remarks.warnings.append(f"The label follows {place.name}. {outcome}")
    return join_groups(len(y), *links), grouped_by, confounder


def _candidates(space: list[Recipe], plan: Plan, cases: int, remarks: Remarks) -> list[Recipe]:
    if plan.classifier == "auto":
        wanted = [recipe for recipe in space if not recipe.on_request]
    else:
        wanted = [recipe for recipe in space if recipe.classifier.kind == plan.classifier]
    if not wanted:
        raise WrongCall(f"With these options there is no {plan.classifier} classifier to choose.")
    quick = [recipe for recipe in wanted if cases <= recipe.max_cases] or wanted[:1]
    if skipped := [str(recipe.classifier) for recipe in wanted if recipe not in quick]:
        remarks.notes.append(f"Skipped as too slow for {cases:,} cases: {', '.join(dict.fromkeys(skipped))}.")
    return quick
