"""What a reading gives besides its candidates."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import overread
from overread.frozen.atlas import Atlas
from tests.samples import clinic, subgroups

ROW = {"age": 60, "glucose": 122, "smoker": "yes"}


@pytest.fixture
def model(train):
    return train(clinic(1000), classifier="logistic")


def risk(reading, label="ill"):
    return next(candidate.probability for candidate in reading.candidates if candidate.label == label)


def test_a_contribution_is_the_change_in_log_odds_against_a_typical_value(model):
    whole, without = model.read(ROW, {**ROW, "smoker": None})
    assert whole.contributions["smoker"] == pytest.approx(logit(risk(whole)) - logit(risk(without)), abs=0.02)
    assert next(iter(model.read({**ROW, "glucose": 160})[0].contributions)) == "glucose"


def test_evidence_places_each_value_in_the_cohort(model):
    variables = {variable.name: variable for variable in model.explain(ROW).variables}
    assert variables["age"].percentile == pytest.approx(10.5 / 36, abs=0.04)
    assert (variables["smoker"].value, variables["smoker"].percentile) == ("yes", None)


def test_the_standing_tells_a_borderline_case_from_a_typical_one(model):
    borderline, typical = (reading.standing for reading in model.read(ROW, {**ROW, "age": 68, "glucose": 137}))
    assert borderline.among_that_class < 0.15 < 0.35 < typical.among_that_class < 0.75
    assert typical.among_other_classes > 0.99


def test_a_target_sensitivity_comes_true(model, saved):
    new = clinic(3000, seed=1)
    points = [reading.operating_point for reading in model.read(saved(new, "new.csv"), sensitivity=0.99)]
    flagged, ill = np.array([point.flagged for point in points]), new.label == "ill"
    assert flagged[ill].mean() == pytest.approx(0.99, abs=0.012)
    assert 1 - flagged[~ill].mean() == pytest.approx(points[0].specificity, abs=0.04)


def test_a_prevalence_scales_the_odds_and_leaves_plausible_alone(model, train):
    [usual], [rare] = model.read(ROW), model.read(ROW, prevalence=0.1)
    assert logit(risk(usual)) - logit(risk(rare)) == pytest.approx(np.log(9), abs=0.02)
    assert rare.plausible == usual.plausible
    assert train(clinic(1000), classifier="logistic", options={"prevalence": 0.1}).read(ROW) == [rare]


def test_an_operating_point_needs_a_positive_class(train):
    with pytest.raises(overread.WrongCall, match="a positive class"):
        train(clinic(60).assign(label=np.arange(60) % 3), classifier="lda").read(ROW, sensitivity=0.9)


def test_a_column_that_has_shifted_throughout_a_batch_is_named(model, saved):
    new = clinic(60, seed=1)
    assert model.read(saved(new))[0].warnings == []
    [warning] = model.read(saved(new.assign(age=new.age * 0.5 + 43)))[0].warnings
    assert warning.startswith("age has shifted")


def test_a_shifted_batch_makes_unknown_what_would_pass_alone(model, saved):
    new = clinic(60, seed=1).assign(glucose=lambda frame: frame.glucose + 70)
    readings = model.read(saved(new))
    alone = [model.read(row)[0].unknown for row in new.to_dict("records")]
    caught = [reading for reading, unknown in zip(readings, alone, strict=True) if reading.unknown and not unknown]
    assert caught
    assert all(reading.unknown for reading, value in zip(readings, new.glucose, strict=True) if value > 170)
    assert all(reading.reason.startswith("glucose has shifted") for reading in caught)


def test_a_small_class_is_pooled_and_never_certain(train):
    frame = clinic(400)
    frame.loc[:3, ["glucose", "label"]] = [[400 + n, "rare"] for n in range(4)]
    model = train(frame, classifier="lda")
    assert risk(model.read({**ROW, "glucose": 402})[0], "rare") == pytest.approx(4.5 / 5, abs=0.01)
    assert "pooled" in model.summary.notes[0]


def test_with_fifteen_classes_of_six_plausible_covers_and_still_rules_out(shown, train, saved):
    covered, sizes = [], []
    for seed in range(6):
        random = np.random.default_rng(seed)
        centres, y = random.normal(size=(15, 12)), np.arange(690) % 15
        frame = pd.DataFrame(centres[y] + random.normal(size=(690, 12))).add_prefix("x").assign(label=y)
        readings = train(frame[:90], validation="k-fold").read(saved(frame[90:], "new.csv"))
        covered += [str(label) in reading.plausible for label, reading in zip(y[90:], readings, strict=True)]
        sizes += [len(reading.plausible) for reading in readings]
    assert shown(np.mean(covered)) >= 0.9
    assert shown(np.mean(sizes)) < 5


def test_a_mixture_finds_subgroups_and_a_reading_gives_its_own(train):
    model = train(subgroups(1500), classifier="me", options={"experts": 2})
    left, right = model.read(*({"a": side, "b": 1, "c": 0} for side in (-2, 2)))
    assert {left.subgroup.number, right.subgroup.number} == {1, 2}
    assert model.summary.validation.baselines[1].auc_difference.low > 0.05


def test_equal_neighbours_come_in_one_order_whatever_the_batch():
    random = np.random.default_rng(0)
    atlas, rows = Atlas.of(np.tile(random.normal(size=(41, 3)), (3, 1))), random.normal(size=(200, 3))
    together = atlas.nearest(rows, 5)[0]
    assert together.tolist() == [atlas.nearest(row[None], 5)[0][0].tolist() for row in rows]
    assert (together[:, :3] == together[:, :1] + [0, 41, 82]).all()
