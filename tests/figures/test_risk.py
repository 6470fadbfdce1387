"""The figures of docs/accuracy.md for real tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import overread
from tests.samples import subgroups


def test_nhanes(shown, embedded, data):
    [model] = embedded.json("train", "table", data / "tables/nhanes", "--label", "cataract", "--name", "nhanes")
    validation = model["validation"]
    assert model["cases"] == validation["held_out"] == 12440
    assert shown(validation["auc"]["value"]) >= 0.865
    assert 0.9 <= shown(validation["calibration_slope"]["value"]) <= 1.1
    assert shown(min(each["coverage"]["value"] for each in validation["per_class"].values())) >= 0.88
    assert shown(validation["plausible_classes"]["value"]) <= 1.3
    assert validation["verdict"].startswith("No better than age alone")


def test_nhanes_of_a_later_year(shown, embedded, data):
    *earlier, later = sorted(data.glob("tables/nhanes/*.csv"))
    embedded.run("train", "table", *earlier, "--label", "cataract", "--name", "earlier")
    readings, truth = pd.DataFrame(embedded.json("read", "earlier", later)), pd.read_csv(later)
    risks = readings.candidates.map(lambda candidates: next(c["probability"] for c in candidates if c["label"] == "1"))
    old = truth.age >= 50
    assert shown(roc_auc_score(truth.cataract[old], risks[old])) >= 0.84
    assert shown(readings.unknown[old].mean()) < 0.03
    assert readings.reason[truth.age <= 40].str.contains("age is", na=False).all()


def test_the_mixture_keeps_up_with_logistic_regression_on_nhanes(shown, data):
    model = overread.train("table", data / "tables/nhanes", label="cataract", classifier="me", folds=2)
    assert shown(abs(model.summary.validation.baselines[1].auc_difference.value)) <= 0.005


@pytest.mark.parametrize(
    ("table", "figure", "best"),
    [
        ("heart", "auc", 0.902),
        ("ilpd", "auc", 0.752),
        ("debrecen", "auc", 0.806),
        ("wbc-original", "auc", 0.994),
        ("dermatology", "accuracy", 0.970),
    ],
)
def test_auto_is_near_the_best_known_figure(shown, data, table, figure, best):
    models = [overread.train("table", data / "tables" / table, seed=seed) for seed in range(5)]
    assert shown(np.mean([getattr(model.summary.validation, figure).value for model in models])) >= best - 0.015


def test_the_mixture_is_far_ahead_on_simulated_subgroups(shown, tmp_path):
    subgroups(3000).to_csv(tmp_path / "t.csv", index=False)
    validation = overread.train("table", tmp_path / "t.csv", classifier="me").summary.validation
    assert shown(validation.auc.value) > shown(validation.baselines[1].auc.value) + 0.08
