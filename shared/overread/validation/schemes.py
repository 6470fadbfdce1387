"""Which cases are held out when."""

from dataclasses import dataclass

import numpy as np

from overread.arrays import Array
from overread.errors import CannotTrain, WrongCall
from overread.plan import Plan
from overread.validation.folds import FOLDS, NEVER_HELD_OUT, deal_folds, patients_by_class, splits

Split = tuple[Array, Array]

CASES_TO_TUNE = 5
MAX_LEAVE_ONE_OUT = 2000

_TINY, _SMALL = 40, 150  # groups
_FEW_CLASSES = 5


@dataclass(frozen=True)
class Scheme:
    """Each round tests a case at most once. Unless `tuned`, the default pipeline is the only one tried."""

    name: str
    tuned: bool
    rounds: list[list[Split]]


def choose_scheme(plan: Plan, y: Array, groups: Array, sites: Array | None) -> Scheme:
    """`sites` numbers the values of the plan's `by_site` or, in order of time, of its `by_period`; -1 is none."""
    enough = patients_by_class(y, groups).min() >= CASES_TO_TUNE
    count = groups.max() + 1
    kind = plan.validation
    if sites is not None and (kind != "auto" or plan.folds or plan.repeats or (plan.by_site and plan.by_period)):
        raise WrongCall("Validating by site or by period sets the folds, so it goes with no other way to validate.")
    if kind == "auto":
        kind = "leave-one-out" if count <= _TINY and not (enough or plan.folds or plan.repeats) else "nested"
    tuned = enough and kind in ("nested", "half")
    if sites is not None:
        rounds = [_by_site(y, groups, sites, forward=bool(plan.by_period))]
        name = f"each {plan.by_period} on the earlier ones" if plan.by_period else f"each {plan.by_site} held out"
        name, tuned = f"{'nested, ' * bool(enough)}{name} ({len(rounds[0])} folds)", enough
    elif kind == "leave-one-out":
        if count > MAX_LEAVE_ONE_OUT:
            raise WrongCall(f"Leave-one-out is for up to {MAX_LEAVE_ONE_OUT} patients. Use k-fold or nested.")
        name, rounds = kind, [_leave_one_out(y, groups, plan.seed)]
    else:
        repeats = plan.repeats or (3 if plan.validation == "auto" and count <= _SMALL else 1)
        folds = 2 if kind == "half" else plan.folds or FOLDS
        dealt = (deal_folds(y, groups, (plan.seed, repeat + 1), folds) for repeat in range(repeats))
        rounds = [list(splits(each))[: 1 if kind == "half" else None] for each in dealt]
        name = "half split" if kind == "half" else f"{'nested ' * bool(tuned)}{len(rounds[0])}-fold"
        name += f", repeated {repeats} times" * (repeats > 1)
    if not all(rounds):
        name, rounds = "not validated, since no case can be held out", [[]]
    if not tuned:
        name += "; default pipeline, untuned" + ", because a class has under five independent cases" * (not enough)
    return Scheme(name, bool(tuned), rounds)


def _leave_one_out(y: Array, groups: Array, seed: int) -> list[Split]:
    """With few classes, a patient of each other class sits out too.

    Otherwise the tested class is always the one that training is short of, and a model that
    knows nothing scores far below chance.
    """
    random = np.random.default_rng(seed)
    folds, patients = deal_folds(y, groups, seed, groups.max() + 1), patients_by_class(y, groups)
    result = []
    for train, test in splits(folds):
        for label in set(range(len(patients))) - set(y[test]) if len(patients) <= _FEW_CLASSES else ():
            fewer = train[groups[train] != random.choice(groups[y == label])]
            if patients[label] > 2 and len(np.unique(y[fewer])) == len(patients):
                train = fewer
        result.append((train, test))
    return result


def _by_site(y: Array, groups: Array, sites: Array, forward: bool) -> list[Split]:
    result = []
    for site in np.unique(sites[sites != NEVER_HELD_OUT]):
        test = np.flatnonzero(sites == site)
        others = (sites < site) & (sites != NEVER_HELD_OUT) if forward else sites != site
        train = np.flatnonzero(others & ~np.isin(groups, groups[test]))
        if len(np.unique(y[train])) == y.max() + 1:
            result.append((train, test))
    if not result:
        raise CannotTrain("No site or period can be held out with every class still in training.")
    return result
