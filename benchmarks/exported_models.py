"""How often a model calls a case unknown, at home and once it has left its cases behind.

./run python -m benchmarks.exported_models
"""

import numpy as np
import pandas as pd

import overread
from tests import samples


def tables():
    yield "WDBC", samples.wdbc()
    for name in ("heart", "ilpd", "debrecen", "dermatology", "wbc-original"):
        yield name, pd.read_csv(samples.DATA / "tables" / name / f"{name}.csv")
    yield "NHANES", pd.concat(map(pd.read_csv, sorted((samples.DATA / "tables" / "nhanes").glob("*.csv"))))


def rows(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def unknown(model, frame):
    return np.array([reading.unknown for reading in model.read(*rows(frame))])


for name, frame in tables():
    frame = frame.sample(frac=1, random_state=0).reset_index(drop=True)
    label = next(each for each in ("label", "cataract", frame.columns[-1]) if each in frame)
    frame = frame[frame[label].notna()].drop(columns=["id", "seqn"], errors="ignore")
    train, test = frame[: len(frame) * 2 // 3], frame[len(frame) * 2 // 3 :].drop(columns=label)
    cases = [overread.Case("", label=str(row.pop(label)), measurements=row) for row in rows(train)]
    home = overread.train("table", cases, classifier="logistic", validation="half")
    away = overread.load(overread.share(home))
    # Each value is one that the cohort has seen, but no patient has them together.
    mixed = test.apply(
        lambda column: np.random.default_rng(len(column.name) + ord(column.name[-1])).permutation(column)
    )
    figures = [(unknown(home, each), unknown(away, each)) for each in (test, mixed)]
    assert all((abroad >= at_home).all() for at_home, abroad in figures)
    shown = "; ".join(
        f"{what} {a.mean():.1%} -> {b.mean():.1%}" for what, (a, b) in zip(("held out", "mixed"), figures, strict=True)
    )
    print(f"{name}, {len(train)} cases, {len(away.atlas.features)} crowds: {shown}")
