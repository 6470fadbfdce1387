"""Turn labelled cases into the arrays that validation works on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from overread.arrays import Array
from overread.cases import Case
from overread.errors import CannotTrain, WrongCall
from overread.modality import Modality, Options
from overread.plan import Plan
from overread.tables import cells
from overread.tables.columns import Columns, column_values, learn_columns
from overread.tables.names import match_names, some_of
from overread.validation.groups import duplicate_rows, equal_pairs, join_groups
from overread.validation.search import Cohort, Recipe, Shape

MAX_CLASSES = 500


@dataclass(frozen=True)
class Assembly:
    cohort: Cohort
    classes: list[str]
    positive: str | None
    columns: Columns | None
    recipes: list[Recipe]
    notes: list[str]


def assemble(
    modality: Modality, cases: Sequence[Case], blocks: Mapping[str, Array], plan: Plan, options: Options
) -> Assembly:
    """`blocks` are stacked by case, and empty when the cases are rows."""
    classes, positive, y = _classes([case.label or "" for case in cases], plan, modality.takes_rows)
    links = [equal_pairs(case.patient for case in cases), _group_pairs(cases, plan.group)]
    if modality.takes_rows:
        columns, X, notes = learn_columns(cases, _variables(cases, plan))
        categorical = tuple(index for index, levels in enumerate(columns.categories) if levels)
        shape = Shape(len(cases), len(classes), X.shape[1], categorical)
        recipes = _recipes(modality.learner.search_space(options, shape), plan, len(cases), notes)
        views = {recipe.view: X for recipe in recipes}
        links.append(duplicate_rows(X))
    else:
        columns, notes = None, []
        shape = Shape(len(cases), len(classes))
        recipes = _recipes(modality.learner.search_space(options, shape), plan, len(cases), notes)
        views = {name: modality.measurer.view(name, blocks) for name in {recipe.view for recipe in recipes}}
        links.append(modality.measurer.duplicates(blocks))
    cohort = Cohort(views, y, join_groups(len(cases), *links))
    return Assembly(cohort, classes, positive, columns, recipes, notes)


def _classes(labels: list[str], plan: Plan, typed: bool) -> tuple[list[str], str | None, Array]:
    """The classes in order, the positive one, and each case's class number.

    Labels that differ only in letter case or spacing are one class, under its commonest spelling.
    So are 1 and 1.0 when they were `typed` into a table.
    """

    def key(label: str) -> str:
        number = cells.number(label) if typed and label[:1].isdigit() else None
        return cells.category(label if number is None else number)

    counts = Counter(labels)
    spellings = {key(label): label for label, _ in reversed(counts.most_common())}
    classes = sorted(spellings.values())
    if len(classes) < 2:
        found = f"only {some_of(classes)}" if classes else "none"
        raise CannotTrain(f"Training needs cases of at least two classes, and there is {found}.")
    if len(classes) > MAX_CLASSES:
        raise CannotTrain(f"There are {len(classes)} labels, over the limit of {MAX_CLASSES}. Is that an id?")
    if plan.ordered is not None:
        if sorted(map(key, plan.ordered)) != sorted(spellings):
            raise WrongCall(f"--ordered must list each class once. The classes are {some_of(classes, 40)}.")
        classes = [spellings[key(label)] for label in plan.ordered]
    if plan.positive is not None and key(plan.positive) not in spellings:
        raise WrongCall(f"--positive {plan.positive!r} is no class. The classes are {some_of(classes, 40)}.")
    numbers = {label: classes.index(spellings[key(label)]) for label in counts}
    positive = spellings[key(plan.positive)] if plan.positive is not None else None
    return classes, positive, np.array([numbers[label] for label in labels])


def _group_pairs(cases: Sequence[Case], group: str | None) -> Array:
    if group is None:
        return equal_pairs([])
    rows = column_values(({**case.measurements, **case.attributes} for case in cases), (group,))
    keys = [None if (value := cells.value(row[0])) is None else cells.category(value) for row in rows]
    if not any(keys) and not _names_patient(group, cases):
        raise WrongCall(f"--group {group!r}: no case has a column or attribute of that name.")
    return equal_pairs(keys)


def _names_patient(group: str, cases: Sequence[Case]) -> bool:
    """Patients always stay in one fold, so grouping by them asks for nothing more."""
    return cells.category(group) == "patient" and any(case.patient for case in cases)


def _variables(cases: Sequence[Case], plan: Plan) -> list[str]:
    present: list[str] = []
    for header in dict.fromkeys(tuple(case.measurements) for case in cases):
        present += [name for name, old in zip(header, match_names(header, present), strict=True) if not old]
    if plan.columns is None:
        group = match_names([plan.group], present)[0] if plan.group else None
        return [name for name in present if name != group]
    found = match_names(plan.columns, present)
    if absent := [name for name, match in zip(plan.columns, found, strict=True) if match is None]:
        raise WrongCall(f"--columns: there is no {some_of(absent)}. The columns are {some_of(present, 40)}.")
    return [name for name in dict.fromkeys(found) if name]


def _recipes(space: list[Recipe], plan: Plan, cases: int, notes: list[str]) -> list[Recipe]:
    if plan.classifier == "auto":
        wanted = [recipe for recipe in space if not recipe.on_request]
    else:
        wanted = [recipe for recipe in space if recipe.classifier.kind == plan.classifier]
    if not wanted:
        raise WrongCall(f"This modality offers no {plan.classifier} classifier.")
    quick = [recipe for recipe in wanted if cases <= recipe.max_cases] or wanted[:1]
    if skipped := [str(recipe.classifier) for recipe in wanted if recipe not in quick]:
        notes.append(f"Skipped as too slow for {cases:,} cases: {', '.join(dict.fromkeys(skipped))}.")
    return quick
