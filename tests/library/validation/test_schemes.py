import numpy as np
import pandas as pd
import pytest

import overread
from tests.samples import clinic


@pytest.mark.parametrize(
    ("rows", "plan", "scheme", "tested"),
    [
        (8, {}, "leave-one-out; default pipeline, untuned, because", 8),
        (60, {}, "nested 5-fold, repeated 3 times", 60),
        (200, {}, "nested 5-fold", 200),
        (30, {"validation": "leave-one-out"}, "leave-one-out; default pipeline, untuned", 30),
        (60, {"validation": "half", "repeats": 2}, "half split, repeated 2 times", 30),
        (60, {"validation": "k-fold", "folds": 10}, "10-fold; default pipeline, untuned", 60),
        (60, {"validation": "nested", "folds": 3}, "nested 3-fold", 60),
    ],
)
def test_the_scheme_says_what_was_done(train, rows, plan, scheme, tested):
    validation = train(clinic(rows), classifier="lda", **plan).summary.validation
    assert (validation.scheme.partition(" a class")[0], validation.held_out) == (scheme, tested)
    assert validation.accuracy.value > 0.7


def test_each_site_is_held_out_whole_and_is_no_variable(train):
    model = train(clinic(90).assign(ward=np.repeat(list("abc"), 30)), by_site="ward", classifier="lda")
    assert model.study.folds[0].tolist() == [0] * 30 + [1] * 30 + [2] * 30
    assert "ward" not in model.summary.columns


@pytest.mark.parametrize(
    "dates", [[2021, 2020, 999], ["2021-01-30", "2020-12-01", "2020-02-15"], ["30/01/2021", "01/12/2020", "15/02/2020"]]
)
def test_a_period_is_tested_only_on_earlier_ones(train, dates):
    model = train(clinic(90).assign(when=np.repeat(dates, 30)), by_period="when", classifier="lda")
    assert model.study.folds[0].tolist() == [1] * 30 + [0] * 30 + [-1] * 30


def test_dates_that_could_be_read_two_ways_are_refused(train):
    with pytest.raises(overread.WrongCall, match="order of 'when' is unclear"):
        train(clinic(90).assign(when=np.repeat(["01/02/2020", "02/01/2020", "03/03/2020"], 30)), by_period="when")


def test_the_verdict_is_plain(train):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(600, 3)), columns=["age", "a", "b"])
    noise = random.logistic(size=600)

    def verdict(risk, rows=600):
        return train(frame.assign(label=risk + noise > 0)[:rows], classifier="logistic").summary.validation.verdict

    assert verdict(2 * frame.age).startswith("No better than age alone")
    assert verdict(2 * frame.age + 1.5 * frame.a).startswith("Better than age alone")
    assert verdict(0).startswith("No better than chance")
    assert verdict(2 * frame.age, rows=14).startswith("Too few cases to tell")


def test_baselines_stand_beside_the_model(train):
    baselines = train(clinic(200), classifier="knn").summary.validation.baselines
    assert [each.name for each in baselines] == ["the commonest class", "logistic regression", "glucose alone"]
    assert baselines[0].accuracy.value == 0.5
    assert baselines[0].accuracy_difference.p < 1e-9
