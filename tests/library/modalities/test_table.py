import numpy as np
import pandas as pd
import pytest

import overread
from tests.samples import clinic

ROW = {"age": 60, "glucose": 150, "smoker": "yes"}


@pytest.fixture
def model(train):
    return train(clinic(), classifier="logistic")


def test_columns_are_matched_by_name_in_any_order_and_spelling(model):
    plain, odd = model.read(ROW, {"Smoker": "Y", "extra": "x", "GLUCOSE (mg/dL)": "150", "Age": 60.0})
    assert plain.candidates == odd.candidates
    assert plain.candidates[0].label == "ill"
    assert (model.summary.columns, model.summary.id_column) == (["age", "glucose", "smoker"], "id")


def test_yes_and_no_are_one_and_zero(model, train):
    coded = train(clinic().assign(smoker=lambda frame: (frame.smoker == "yes") * 1), classifier="logistic")
    for each in (model, coded):
        readings = each.read(*({**ROW, "smoker": cell} for cell in ("Yes", 1, True)))
        assert readings[0].candidates == readings[1].candidates == readings[2].candidates
        assert not any(reading.unknown for reading in readings)


def test_a_gap_is_imputed_and_named(model):
    [reading] = model.read({**ROW, "age": None})
    assert (reading.status, reading.unknown, reading.imputed) == ("done", False, ["age"])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"glucose": 8.3}, "glucose"),
        ({"glucose": 1e90}, "glucose"),
        ({"age": 20}, "age"),
        ({"smoker": "pipe"}, "smoker"),
        ({"glucose": "?"}, "leans on 'glucose'"),
    ],
)
def test_nonsense_is_unknown_with_its_reason(model, change, named):
    [reading] = model.read(ROW | change)
    assert (reading.unknown, named in reading.reason, len(reading.plausible)) == (True, True, 2)
    assert sum(candidate.probability for candidate in reading.candidates) == pytest.approx(1)


def test_a_missing_column_is_named_with_its_file(model, tmp_path):
    clinic(3).drop(columns="glucose").to_csv(tmp_path / "new.csv", index=False)
    readings = model.read(tmp_path / "new.csv")
    assert [reading.source for reading in readings] == ["P0-000", "P0-001", "P0-002"]
    assert all("new.csv: there is no column 'glucose'" in reading.problem.detail for reading in readings)


def test_text_in_place_of_a_number_rejects_only_its_row(model):
    bad, good = model.read({**ROW, "glucose": "haemolysed"}, ROW)
    assert (bad.status, "glucose is 'haemolysed'" in bad.problem.detail, good.status) == ("rejected", True, "done")


def test_rows_without_a_label_are_counted_and_spellings_of_one_are_merged(train):
    frame = clinic()
    frame.loc[:2, "label"] = ["", "?", "WELL "]
    summary = train(frame).summary
    assert (summary.cases, summary.left_out.unlabelled, summary.classes) == (118, 2, ["ill", "well"])


def test_names_and_constant_columns_are_left_out_with_a_note(train):
    summary = train(clinic().assign(name=[f"Name {n}" for n in range(120)], ward=3)).summary
    assert summary.columns == ["age", "glucose", "smoker"]
    assert ["'name'" in summary.notes[0], "'ward'" in summary.notes[1]] == [True, True]


@pytest.mark.parametrize("plan", [{"id_column": "who"}, {"group": "who"}, {"id_column": "who", "group": "who"}])
def test_a_patients_visits_stay_in_one_fold(train, plan):
    random = np.random.default_rng(0)
    who = np.repeat(np.arange(80), 4)
    frame = pd.DataFrame(random.normal(size=(80, 6))[who] + random.normal(scale=0.01, size=(320, 6))).add_prefix("x")
    validation = train(frame.assign(who=who, label=who % 2), classifier="knn", **plan).summary.validation
    assert validation.groups == 80
    assert validation.accuracy.value < 0.68


def test_a_class_under_five_cases_gets_the_default_untuned(train):
    small, enough = train(clinic(9)).summary, train(clinic(10)).summary
    assert ("untuned" in small.validation.scheme, small.classifier) == (True, "logistic")
    assert enough.validation.scheme.startswith("nested 5-fold")


def test_one_case_for_each_class_trains_unvalidated(train):
    validation = train(clinic(2)).summary.validation
    assert (validation.scheme.startswith("not validated"), validation.accuracy.value) == (True, None)


def test_ordered_classes_keep_their_order_and_get_a_kappa(train):
    frame = clinic()
    summary = train(
        frame.assign(label=pd.qcut(frame.glucose, 3, ["low", "mid", "high"])), ordered=["low", "mid", "high"]
    ).summary
    assert summary.classes == ["low", "mid", "high"]
    assert summary.validation.kappa.value > 0.85


@pytest.mark.parametrize(
    "plan", [{"positive": "x"}, {"ordered": ["x"]}, {"columns": ["x"]}, {"group": "x"}, {"classifier": "x"}], ids=str
)
def test_a_wrong_argument_is_named(train, plan):
    with pytest.raises(overread.WrongCall, match=next(iter(plan))):
        train(clinic(), **plan)


def test_a_minus_beside_a_plus_is_a_result_and_not_a_gap(train):
    model = train(clinic().replace({"ill": "+", "well": "-", "yes": "++", "no": "-"}), classifier="lda")
    assert (model.summary.classes, model.summary.positive) == (["+", "-"], "+")
    assert model.read({**ROW, "smoker": "-", "age": "-"})[0].imputed == ["age"]


def test_measurements_are_no_labels(train):
    with pytest.raises(overread.CannotTrain, match="must hold classes"):
        train(clinic(), label="glucose")


def test_one_class_cannot_train(train):
    with pytest.raises(overread.CannotTrain, match="two classes"):
        train(clinic().assign(label="ill"))
