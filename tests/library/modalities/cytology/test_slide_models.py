"""Models of slides: their scale, their evidence, and what they refuse."""

import numpy as np
import pytest
from PIL import Image

import overread
from overread import Case, File
from overread.modality import find_modality
from overread.validation.search import Shape
from tests.cytology_samples import case_of, mark, smear, write_smears
from tests.samples import encoded

LARGE, CENTRES = smear(50, 12)


def saved(picture, um_per_px=None):
    return Case("a.png", [File("a.png", encoded(picture, **({"dpi": (25_400 / um_per_px,) * 2} if um_per_px else {})))])


@pytest.fixture(scope="module")
def unscaled(smears):
    return overread.train("cytology", smears, options={"features": "nuclei"})


@pytest.fixture(scope="module")
def scaled(tmp_path_factory):
    return write_smears(tmp_path_factory.mktemp("scaled"), um_per_px=0.4)


def test_the_papers_linear_program_competes_by_default():
    modality = find_modality("cytology")
    recipes = modality.learner.search_space(modality.options(), Shape(100, 2))
    assert {r.view for r in recipes if r.classifier.kind == "lp" and not r.on_request} == {"nuclei", "tissue"}


def test_a_model_converts_a_near_scale_and_refuses_any_other(scaled, tmp_path):
    overread.train("cytology", scaled).save(tmp_path / "model")
    model, shrunk = overread.load(tmp_path / "model"), LARGE.resize((230, 230), Image.LANCZOS)
    same, near, far, none = model.read(saved(LARGE, 0.4), saved(shrunk, 0.5), saved(LARGE, 1), saved(LARGE))
    assert (same.candidates[0].label, near.candidates[0].label) == ("large", "large")
    assert (far.status, "too far from the model's 0.4" in far.problem.detail) == ("rejected", True)
    assert (none.status, "states no pixel size" in none.problem.detail) == ("rejected", True)


def test_a_model_in_pixels_refuses_a_known_scale(unscaled, scaled):
    assert "had no scale" in unscaled.read(saved(LARGE, 0.4))[0].problem.detail
    with pytest.raises(overread.CannotTrain, match="had no scale"):
        overread.evaluate(unscaled, scaled)


def test_a_models_option_does_not_silence_a_files_own_scale(smears):
    model = overread.train("cytology", smears, options={"um_per_px": 0.4})
    assert [r.status for r in model.read(*(saved(LARGE, size) for size in (None, 0.4, 0.5)))] == ["done"] * 2 + [
        "rejected"
    ]


def test_pixels_and_micrometres_are_not_trained_on_together(smears, scaled):
    with pytest.raises(overread.CannotTrain, match="6 of the 12 cases state no pixel size"):
        overread.train("cytology", smears, scaled)


def test_the_nucleus_that_weighs_most_is_the_one_whose_removal_changes_most(unscaled):
    def log_odds(*marks):
        blocks = overread.measure("cytology", case_of(LARGE, *marks)).blocks
        [[large, small]] = unscaled.logits(unscaled.projector(unscaled.viewed(blocks, Case("a"))))
        return large - small

    evidence = unscaled.explain(case_of(LARGE))
    first = evidence.objects[0]
    assert np.hypot(*(CENTRES - [first.x, first.y]).T).min() < 1.5
    assert log_odds() - log_odds(mark([first.x, first.y], "Ignore*")) == pytest.approx(first.contribution, rel=0.01)
    assert "nuclei" in evidence.pictures


def test_a_model_of_wdbc_does_not_speak_for_our_measurements(wdbc):
    model = overread.train("table", wdbc, classifier="lp", validation="k-fold")
    picture, row = model.read(case_of(LARGE), overread.measure("cytology", case_of(LARGE)).scalars)
    assert (picture.status, row.unknown) == ("rejected", True)


def test_a_turned_copy_is_a_duplicate():
    copy = Case("b", [File("b.jpg", encoded(LARGE.transpose(Image.TRANSPOSE), "JPEG", quality=70))])
    cases = (case_of(LARGE), copy, case_of(smear(51, 12)[0]))
    prints = np.array([overread.measure("cytology", case).blocks["fingerprints"] for case in cases])
    pairs = find_modality("cytology").measurer.duplicates({"fingerprints": prints})
    assert {(a, b) for a, b in pairs.tolist() if a < b} == {(0, 1)}
