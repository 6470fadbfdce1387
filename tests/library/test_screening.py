"""What would flatter is caught before training."""

import numpy as np
import pandas as pd
import pytest

from tests.samples import clinic

FRAME = clinic(120).sort_values("label")
ILL = (FRAME.label == "ill").to_numpy()


@pytest.mark.parametrize(
    ("values", "looks"),
    [
        (np.arange(120) * 7 + 1000, "looks like an id"),
        (np.random.default_rng(0).permutation(120), "looks like an id"),
        (ILL * 1, "copy of the label"),
        (np.where(ILL, "treated", "sent home"), "copy of the label"),
        (np.where(ILL, np.linspace(1, 5, 120), np.nan), "one class only"),
    ],
)
def test_a_leaking_column_is_left_out_unless_it_is_asked_for(train, values, looks):
    summary = train(FRAME.assign(extra=values), classifier="lda").summary
    assert "extra" not in summary.columns
    assert [looks in warning for warning in summary.warnings] == [True]
    asked = train(FRAME.assign(extra=values), classifier="lda", columns=["age", "extra"]).summary
    assert (asked.columns, "may flatter" in asked.warnings[0]) == (["age", "extra"], True)


def test_an_honest_table_draws_no_warning(train):
    assert train(FRAME.assign(site=np.arange(120) % 3), classifier="lda").summary.warnings == []


def test_duplicates_with_different_labels_are_counted(train):
    twins = FRAME[:3].assign(id=["a", "b", "c"], label="well")
    summary = train(pd.concat([FRAME, twins]).assign(crp=lambda f: f.glucose / 7), classifier="lda").summary
    assert summary.warnings[0].startswith("6 cases are duplicates with different labels")
    assert summary.validation.groups == 120


def test_a_label_that_follows_the_batch_is_validated_by_batch(train):
    random, batch = np.random.default_rng(0), np.repeat(np.arange(30), 8)
    frame = pd.DataFrame(3 * random.normal(size=(30, 8))[batch] + random.normal(size=(240, 8))).add_prefix("x")
    summary = train(frame.assign(Batch=batch, label=batch % 2), classifier="knn").summary
    assert summary.validation.scheme.endswith("grouped by Batch")
    assert summary.validation.accuracy.value < 0.75


def test_a_label_that_is_the_site_is_said_in_the_verdict(train):
    summary = train(FRAME.assign(hospital=np.where(ILL, "north", "south")), classifier="lda").summary
    assert "hospital" not in summary.columns
    assert "the label follows hospital" in summary.validation.verdict
