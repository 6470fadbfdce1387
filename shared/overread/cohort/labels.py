"""The classes among a cohort's labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from overread.arrays import Array
from overread.errors import CannotTrain, WrongCall
from overread.plan import Plan
from overread.tables import cells
from overread.tables.names import some_of

MAX_CLASSES = 500
_FEW_CLASSES = 20

_POSITIVE = {"+", "1", "yes", "positive", "pos", "malignant", "case", "ill", "sick", "disease", "abnormal", "present"}
_NEGATIVE = {"0", "no", "negative", "neg", "benign", "control", "well", "healthy", "normal", "absent", "none"}


@dataclass(frozen=True)
class Labels:
    """The classes in order, the number of the positive one, and each case's number."""

    classes: list[str]
    positive: int | None
    y: Array


def label_key(label: float | str, typed: bool) -> str:
    """Equal for labels that differ in letter case or spacing, and for 1 and 1.0 where `typed` into a table."""
    number = cells.number(label) if typed and isinstance(label, str) and label[:1].isdigit() else None
    return cells.category(label if number is None else number)


def find_classes(labels: Sequence[str], plan: Plan, typed: bool) -> Labels:
    """Each class goes by its commonest spelling."""
    counts = Counter(labels)
    spellings = {label_key(label, typed): label for label, _ in reversed(counts.most_common())}
    keys = sorted(spellings, key=spellings.__getitem__)
    listed = some_of([spellings[key] for key in keys], 40)
    if len(keys) < 2:
        raise CannotTrain(f"Training needs cases of at least two classes, and there is {listed or 'none'}.")
    if typed and len(keys) > max(_FEW_CLASSES, len(labels) / 2):
        raise CannotTrain(f"Most of the {len(keys)} labels occur once. The column must hold classes, not measurements.")
    if len(keys) > MAX_CLASSES:
        raise CannotTrain(f"There are {len(keys)} labels, over the limit of {MAX_CLASSES}. Is that column an id?")
    if plan.ordered is not None:
        keys = [label_key(label, typed) for label in plan.ordered]
        if sorted(keys) != sorted(spellings):
            raise WrongCall(f"The ordered grades must list each class once. The classes are {listed}.")
    numbers = {label: keys.index(label_key(label, typed)) for label in counts}
    y = np.array([numbers[label] for label in labels])
    if plan.positive is None:
        positive = _likely_positive(keys, y, plan.ordered is not None)
    elif label_key(plan.positive, typed) in keys:
        positive = keys.index(label_key(plan.positive, typed))
    else:
        raise WrongCall(f"There is no class {plan.positive!r} to count as positive. The classes are {listed}.")
    return Labels([spellings[key] for key in keys], positive, y)


def _likely_positive(keys: list[str], y: Array, ordered: bool) -> int | None:
    """Of two classes, the higher grade, else the one that sounds like a finding, else the rarer."""
    if len(keys) > 2:
        return None
    return (
        1 if ordered else max((1, 0), key=lambda c: (keys[c] in _POSITIVE, keys[1 - c] in _NEGATIVE, -(y == c).sum()))
    )
