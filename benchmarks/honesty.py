"""Do the intervals cover the truth, and does noise score at chance?

    ./run python benchmarks/honesty.py coverage [COHORTS]
    ./run python benchmarks/honesty.py noise [COHORTS]

`coverage` simulates cohorts of 60 to 400 patients, a third of them with three visits each, and
takes each model's truth from 20,000 new patients. `noise` has 40 cases and 5,000 noise columns.
"""

import sys

import numpy as np

import overread
from overread import Case
from overread.plan import KINDS, SCHEMES, Judging
from overread.validation.metrics import figures

FIGURES = ("accuracy", "balanced_accuracy", "auc", "brier", "calibration_slope")


def as_cases(X, y, patients):
    names = [f"x{index}" for index in range(X.shape[1])]
    rows = zip(X.tolist(), y, patients, strict=True)
    return [Case("", (), dict(zip(names, row, strict=True)), str(label), str(who)) for row, label, who in rows]


def covers(seed: int) -> dict[str, bool]:
    random = np.random.default_rng(seed)
    shift = random.normal(size=6)
    shift *= random.uniform(0.8, 2.2) / np.linalg.norm(shift)
    prevalence, visits = random.uniform(0.25, 0.5), 3 if seed % 3 == 0 else 1

    def draw(patients: int, visits: int):
        who = np.repeat(np.arange(patients), visits)
        y = (random.random(patients) < prevalence).astype(int)[who]
        noise = 0.8 * random.normal(size=(patients, 6))[who] + 0.6 * random.normal(size=(len(who), 6))
        return noise + y[:, None] * shift, y, who

    model = overread.train("table", as_cases(*draw(random.integers(60, 401), visits)), seed=seed)
    X, y, who = draw(20_000, 1)
    answers = model.answer(X, Judging())
    truth, claimed = figures(["0", "1"], y, who, answers.probabilities, answers.plausible), model.summary.validation
    pairs = {name: (getattr(claimed, name), getattr(truth, name)) for name in FIGURES}
    for name in ("sensitivity", "specificity", "ppv", "npv"):
        pairs[name] = getattr(claimed.per_class["1"], name), getattr(truth.per_class["1"], name)
    return {name: a.low <= b.value <= a.high for name, (a, b) in pairs.items() if None not in (a.low, b.value)}


def coverage(cohorts: int = 200) -> dict[str, float]:
    results = [covers(seed) for seed in range(cohorts)]
    return {name: float(np.mean([each[name] for each in results if name in each])) for name in results[0]}


def noise_auc(seed: int, **plan) -> float:
    random = np.random.default_rng(seed)
    cases = as_cases(random.normal(size=(40, 5000)), np.arange(40) % 2, range(40))
    return overread.train("table", cases, seed=seed, **plan).summary.validation.auc.value


def noise(cohorts: int = 20) -> None:
    plans = [{"classifier": kind, "validation": "nested"} for kind in KINDS]
    for plan in [*plans, *({"validation": scheme} for scheme in SCHEMES if scheme != "nested")]:
        print(plan, f"mean AUC {np.mean([noise_auc(seed, **plan) for seed in range(cohorts)]):.3f}", flush=True)


if __name__ == "__main__":
    print({"coverage": coverage, "noise": noise}[sys.argv[1]](*map(int, sys.argv[2:])) or "")
