"""What every modality must do."""

import numpy as np
import pytest

import overread
from overread import Case, File
from overread.modality import find_modality, modality_names
from overread.plan import KINDS
from overread.validation.search import Shape
from tests import samples

INPUTS = {
    "brain": "grey_maps",
    "cytology": "smears",
    "face": "faces",
    "table": "wdbc",
    "vessels": "eyes",
}


@pytest.fixture(scope="module", params=modality_names())
def trained(request):
    """A model, and one of the files that it was trained on."""
    inputs = request.getfixturevalue(INPUTS[request.param])
    return overread.train(request.param, inputs), min(inputs.glob("*/*"), default=inputs)


@pytest.mark.parametrize("name", modality_names())
def test_it_offers_every_kind_of_classifier(name):
    modality = find_modality(name)
    recipes = modality.learner.search_space(modality.options(), Shape(cases=100, classes=2, columns=5))
    assert {recipe.classifier.kind for recipe in recipes} == set(KINDS) - {"auto"}
    assert not recipes[0].on_request


def test_a_reading_ranks_every_class_and_finds_the_case_itself(trained):
    model, inputs = trained
    reading = model.read(inputs)[0]
    probabilities = [candidate.probability for candidate in reading.candidates]
    assert sorted(candidate.label for candidate in reading.candidates) == model.summary.classes
    assert probabilities == sorted(probabilities, reverse=True)
    assert sum(probabilities) == pytest.approx(1)
    assert reading.candidates[0].label in reading.plausible
    assert (reading.neighbours[0].source, reading.similarity) == (reading.source, pytest.approx(1, abs=1e-3))
    assert reading.notice == "For research use only. Not for use in diagnostic procedures."


def test_a_saved_model_reads_alike(trained, tmp_path):
    model, inputs = trained
    model.save(tmp_path / "model")
    before, after = model.read(inputs), overread.load(tmp_path / "model").read(inputs)
    np.testing.assert_allclose(*([r.candidates[0].probability for r in each] for each in (before, after)), rtol=1e-6)


@pytest.mark.parametrize("content", [b"", b"\0\1\2" * 99, b"%PDF-1.7\n"], ids=["empty", "binary", "PDF"])
def test_a_bad_file_is_rejected_by_name_and_the_rest_is_read(trained, tmp_path, content):
    model, inputs = trained
    (tmp_path / "bad.dat").write_bytes(content)
    bad, *rest = model.read(tmp_path / "bad.dat", inputs)
    assert (bad.status, bad.candidates, "bad.dat" in bad.problem.detail) == ("rejected", [], True)
    assert {reading.status for reading in rest} == {"done"}


def test_input_of_the_other_kind_is_rejected(trained):
    photo = Case("a.png", [File("a.png", samples.encoded(samples.portrait()))])
    [reading] = trained[0].read(photo if trained[0].columns else {"age": 50})
    assert reading.status == "rejected"


@pytest.mark.parametrize("name", modality_names())
def test_an_unknown_option_is_refused_with_the_known_ones(name):
    with pytest.raises(overread.WrongCall, match=r"colour.*threshold"):
        overread.train(name, options={"colour": 1})


def test_it_explains_a_case_and_reports_without_naming_one(trained):
    model, inputs = trained
    evidence, page = model.explain(inputs), overread.report_html(model)
    assert evidence.label == model.read(inputs)[0].candidates[0].label
    assert evidence.variables or evidence.pictures
    assert f"What the {model.summary.modality} model has learned" in page
    assert model.columns or model.sources[0] not in page
