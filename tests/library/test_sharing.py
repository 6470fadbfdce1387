import json
import struct
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load as load_tensors

import overread
from overread import Case
from overread.frozen.atlas import Atlas
from overread.frozen.crowds import LEAST_PATIENTS, Crowds, _split
from overread.frozen.predictors import Planes
from overread.frozen.steps import Chain, Standardise, Take
from overread.frozen.storage import dump_part
from overread.sharing import arriving
from tests.samples import clinic

GLUCOSE = 203.718281


def trained(classifier, frame=None):
    frame = clinic(90) if frame is None else frame
    frame.loc[1, "glucose"] = GLUCOSE
    rows = [(row.pop("id"), row.pop("label"), row) for row in frame.to_dict("records")]
    cases = [Case(its_id, patient=its_id, label=label, measurements=row) for its_id, label, row in rows]
    return overread.train("table", cases, classifier=classifier, validation="half")


@pytest.fixture(scope="module")
def model():
    return trained("logistic")


@pytest.mark.parametrize("classifier", ["logistic", "lda", "lp", "me"])
def test_a_shared_model_holds_no_case_and_answers_alike(classifier):
    home = trained(classifier)
    content = overread.share(home)
    tensors, away = load_tensors(content), overread.load(arriving.vetted(content) if classifier == "lp" else content)
    assert json.loads(tensors.pop("description").tobytes())["holds_cases"] == []
    assert not [name for name, array in tensors.items() if 90 in array.shape]
    assert not [
        each for each in (b"P0-0", struct.pack("<d", GLUCOSE), *map(bytes, home.atlas.features)) if each in content
    ]
    rows = clinic(40, seed=3).to_dict("records")
    rows += [rows[0] | odd for odd in ({"glucose": 5.4}, {"age": 400}, {"smoker": "pipe"}, {"glucose": None})]
    here, there = (each.read(*rows, prevalence=0.1, sensitivity=0.9) for each in (home, away))
    assert [each.candidates for each in here] == [each.candidates for each in there]
    assert all(b.unknown >= a.unknown and not b.neighbours for a, b in zip(here, there, strict=True))
    assert [each.unknown for each in there[-4:-1]] == [True] * 3
    assert sum(each.unknown for each in there[:-4]) <= 1


def test_a_shared_model_still_knows_a_combination_that_no_patient_has():
    frame = clinic(200).assign(twin=lambda each: each.glucose + np.random.default_rng(0).normal(0, 1, 200))
    frame.loc[1, "twin"] = GLUCOSE
    away = overread.load(overread.share(trained("logistic", frame)))
    usual, odd = away.read(*({"age": 70, "smoker": "no", "glucose": 75, "twin": twin} for twin in (75, 195)))
    assert (usual.unknown, odd.unknown) == (False, True)
    assert "similarity" in odd.reason


@settings(max_examples=25)
@given(st.integers(0, 99), st.integers(1, 6), st.integers(1, 4))
def test_a_crowd_has_enough_patients_and_is_never_nearer_than_a_case(seed, columns, visits):
    random = np.random.default_rng(seed)
    X, new = random.standard_t(2, (2, 120, columns)).round(seed % 3)
    patients = np.arange(120) // visits
    crowds = list(_split(X, patients, 0))
    assert sorted(np.concatenate(crowds)) == list(range(120))
    assert min(len(set(patients[members])) for members in crowds) >= LEAST_PATIENTS
    gathered = Crowds.gathered(atlas := Atlas.of(X), patients, patients % 2, 0.5)
    assert (gathered.nearest(new, 5)[1] <= atlas.nearest(new, 1)[1] + 1e-9).all()


def test_what_cannot_do_without_its_cases_says_so_and_needs_the_flag(faces):
    few = clinic(90).assign(label=lambda each: each.label.where(each.index > 2, "rare"))
    refused = {
        "kNN keeps": trained("knn"),
        "single cases can be recognised": overread.train(
            "face", faces, classifier="lda", options={"method": "eigenfaces"}
        ),
        "'rare' rest on fewer than 5": trained("logistic", few),
    }
    for words, model in refused.items():
        with pytest.raises(overread.HoldsCases, match=words.replace("'", "'?")):
            overread.share(model)
        content = overread.share(model, with_cases=True)
        assert not any(source.encode() in content for source in model.sources)
        assert (overread.load(content).atlas.features == model.atlas.features).all()


def test_a_flipped_bit_is_noticed(model):
    content = overread.share(model)
    place = content.index(model.scorer.steps[-1].weights.tobytes())
    with pytest.raises(overread.UnreadableModel, match="checksum"):
        overread.load(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])


def hostile(model):
    width = model.atlas.features.shape[1]
    circle = Planes(np.full((width, 1), 1e-9), np.array([-1.0]), np.array([[-1, 0]]), np.array([0]))
    return {
        "a plane that leads to itself": replace(model, scorer=Chain((circle,))),
        "a column that is not there": replace(model, scorer=Chain((Take(np.array([99, 1])),))),
        "weights that are no numbers": replace(model, calibration=replace(model.calibration, slope=float("nan"))),
        "text for an array": replace(model, reliance="much"),
        "too few labels": replace(model, labels=model.labels[:3]),
        "a class too many": replace(model, description=model.description | {"classes": ["ill", "well", "other"]}),
        "a name that is no text": replace(model, variables=replace(model.variables, names=("\ud800", "b", "c"))),
        "an unknown modality": replace(model, description=model.description | {"modality": "x-ray"}),
        "other blocks": replace(model, block_keys={"pixels": "[9]"}),
        "no model": model.reference,
    }


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_hostile_file_is_refused(model):
    assert arriving._checked(dump_part(model)).sources == ()
    for fault, part in hostile(model).items():
        with pytest.raises((overread.OverreadError, ValueError, IndexError)):
            pytest.fail(fault) if arriving._checked(dump_part(part)) else None


def test_a_file_that_would_exhaust_the_memory_fails_alone(model):
    swelling = Standardise(np.zeros((20_000, 1, 1)), np.ones((1, 1, 1)))
    bomb = Chain((Take(np.zeros(20_000, int)), swelling))
    with pytest.raises(arriving.NotAModel, match="do not fit"):
        arriving.vetted(dump_part(replace(model, scorer=bomb)))
    with pytest.raises(arriving.NotAModel, match="not an Overread model"):
        arriving.vetted(b"\x80\x04a pickle.")
