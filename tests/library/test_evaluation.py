import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

import overread
from tests.samples import clinic

NEW = clinic(200, seed=1).assign(age=lambda frame: frame.age + 0.5)


def test_a_model_is_tested_beside_another_and_a_clinician(train, saved):
    model, weak = (train(clinic(200), classifier="lda", columns=columns) for columns in (None, ["age", "smoker"]))
    doctor = np.where(NEW.glucose > 135, "Ill", "Well").astype(object)
    doctor[:20] = None
    path = saved(NEW.assign(doctor=doctor), "new.csv")
    evaluation = overread.evaluate(model, path, against={"weak": weak}, answers=["doctor"])
    readings = model.read(path)
    risks = [next(c.probability for c in reading.candidates if c.label == "ill") for reading in readings]
    assert evaluation.auc.value == pytest.approx(roc_auc_score(NEW.label == "ill", risks))
    other, clinician = evaluation.comparisons
    assert (other.name, other.auc_difference.low > 0.1) == ("weak", True)
    ours = (NEW.label == [reading.candidates[0].label for reading in readings])[20:]
    theirs = NEW.label[20:] == [answer.lower() for answer in doctor[20:]]
    expected = binomtest((ours & ~theirs).sum(), (ours != theirs).sum()).pvalue
    assert (clinician.cases, clinician.accuracy_difference.p) == (180, pytest.approx(expected))
    assert clinician.sensitivity_difference.low > 0


def test_cases_that_it_was_trained_on_are_left_out(train, saved):
    seen = clinic(200)
    model = train(seen, classifier="knn")
    mixed = pd.concat(
        [NEW, seen[:5].assign(glucose=100), seen[5:8].assign(id=list("xyz")), NEW[:2].assign(label="odd")]
    )
    evaluation = overread.evaluate(model, saved(mixed, "new.csv"))
    assert evaluation.held_out == 200
    assert [note.split()[2] for note in evaluation.notes] == ["2", "5", "3"]
    with pytest.raises(overread.CannotTrain, match="No case is left"):
        overread.evaluate(model, saved(seen))
