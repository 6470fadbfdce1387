import base64
import io
import re
import zipfile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import overread
from overread.plan import KINDS
from tests.samples import clinic, subgroups


def exported(model):
    with zipfile.ZipFile(io.BytesIO(overread.export(model))) as files:
        return {name.removesuffix(".csv"): pd.read_csv(files.open(name)) for name in files.namelist()}


def test_the_report_stands_alone_and_has_its_parts(train):
    frame = subgroups(400).assign(sex=np.tile(["f", "f", "m", "m"], 100), age=np.arange(400) % 40 + 40)
    page = overread.report_html(train(frame, classifier="me", options={"experts": 2}))
    assert re.findall("<h3>(.*)</h3>", page) == [
        "Figures", "Baselines", "Each class against the rest", "Errors and likelihood ratios", "Confusion matrix",
        "ROC, calibration and decision curves", "Results by sex", "Results by age", "Cohort", "Exclusions",
        "Similarity between classes", "What the model leans on", "Components", "The leading components",
        "Best subset", "Odds ratios", "Subgroups", "Odds ratios of each expert", "Odds ratios of the gate",
        "For TRIPOD+AI",
    ]  # fmt: skip
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    assert overread.NOTICE in page


def test_users_text_stays_text(train):
    hostile = "<script>$\\x{$ & 名"
    frame = clinic(40).replace({"ill": hostile, "yes": "=1+1"}).rename(columns={"glucose": "<b>glucose"})
    model = train(frame, classifier="lda")
    page = overread.report_html(model, hostile)
    assert ("<script" not in page, "<b>" not in page, "&lt;script&gt;" in page) == (True, True, True)
    charts = [ElementTree.fromstring(base64.b64decode(svg)) for svg in re.findall('svg\\+xml;base64,([^"]*)', page)]
    assert hostile in [text for chart in charts for text in chart.itertext()]
    assert "'=1+1" in set(exported(model)["measurements"].smoker)


@pytest.mark.parametrize("rows", [2, 3, 5, 12])
@pytest.mark.parametrize("columns", [["glucose"], None])
def test_a_tiny_cohort_has_a_report_too(train, rows, columns):
    model = train(clinic(rows), columns=columns, classifier="me")
    assert "Too few cases to tell" in overread.report_html(model)
    assert len(exported(model)["folds"]) == rows


@pytest.mark.parametrize("kind", KINDS[1:])
def test_a_statistician_can_recompute_the_figures(train, kind):
    model = train(clinic(160), classifier=kind, seed=7)
    tables = exported(model)
    held_out = tables["held_out"]
    assert roc_auc_score(held_out.label == "ill", held_out["p(ill)"]) == pytest.approx(
        model.summary.validation.auc.value
    )
    assert (held_out.candidate_1 == held_out.label).mean() == model.summary.validation.accuracy.value
    assert tables["measurements"].glucose.tolist() == clinic(160).glucose.tolist()
    assert tables["similarity"].shape == (160, 161)
    assert dict(tables["about"].to_numpy())["seed"] == "7"


def test_the_exported_coefficients_give_the_models_probability(train):
    model = train(clinic(400), classifier="lda")
    table = exported(model)["coefficients"].set_index("feature")
    row = pd.Series({"age": 60, "glucose": 120, "smoker = no": 0, "smoker = yes": 1})
    features = ((row - table.centre) * table.gain).fillna(1)
    log_odds = features @ (table["logit(ill)"] - table["logit(well)"])
    [reading] = model.read({"age": 60, "glucose": 120, "smoker": "yes"})
    assert reading.candidates[0].probability == pytest.approx(1 / (1 + np.exp(-log_odds)), abs=0.003)
