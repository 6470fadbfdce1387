"""A frozen vision model beside the classic measurements."""

import numpy as np
import pytest
from safetensors.numpy import load_file, save
from scipy.special import erf, softmax

import overread
from overread import AbsentWeights, Case, File, WrongCall
from overread.explain.attribution import log_odds
from overread.learned import weights
from overread.learned.backbone import Backbone
from overread.learned.embedding import Tiles, embed
from overread.learned.evidence import patch_shares
from overread.modalities.cytology import CYTOLOGY
from overread.modalities.cytology.tiles import MOST_TILES, case_tiles, field_tiles
from overread.plan import Judging, Plan
from overread.results import LeftOut
from overread.training import fit_model
from tests.cytology_samples import with_rod, with_rods
from tests.samples import encoded, portrait


@pytest.fixture(scope="module")
def pin(dinov2, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OVERREAD_HOME", str(tmp_path_factory.mktemp("with_weights")))
        pin, content = weights.obtain("dinov2-small", dinov2)
        weights.keeper.add(pin, content)
        yield pin


def paper(tensors, picture):
    """DINOv2's last layer, from its formulas, for a picture whose place embeddings need no resizing."""

    def layer(name, x):
        return x @ tensors[f"{name}.weight"].reshape(-1, x.shape[1]).T + tensors[f"{name}.bias"]

    def norm(name, x):
        scaled = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6)
        return scaled * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    pixels = np.float32((picture / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225))
    patches = pixels.reshape(6, 14, 6, 14, 3).transpose(0, 2, 4, 1, 3).reshape(36, -1)
    x = np.vstack([tensors["embeddings.cls_token"][0], layer("embeddings.patch_embeddings.projection", patches)])
    x = x + tensors["embeddings.position_embeddings"][0]
    for block in (f"encoder.layer.{number}" for number in range(12)):
        names = (f"{block}.attention.attention.{name}" for name in ("query", "key", "value"))
        q, k, v = (layer(name, norm(f"{block}.norm1", x)).reshape(37, 6, 64).swapaxes(0, 1) for name in names)
        attended = np.hstack(softmax(q @ k.swapaxes(1, 2) / 8, axis=2) @ v)
        x = x + layer(f"{block}.attention.output.dense", attended) * tensors[f"{block}.layer_scale1.lambda1"]
        wide = layer(f"{block}.mlp.fc1", norm(f"{block}.norm2", x))
        x = (
            x
            + layer(f"{block}.mlp.fc2", wide * (1 + erf(wide / 2**0.5)) / 2) * tensors[f"{block}.layer_scale2.lambda1"]
        )
    return norm("layernorm", x)[1:]


def test_the_graph_is_dinov2(dinov2):
    tensors, picture = load_file(dinov2 / weights.FILE), np.asarray(portrait().convert("RGB").resize((84, 84)))
    tensors["embeddings.position_embeddings"] = tensors["embeddings.position_embeddings"][:, :37].copy()
    expected = paper(tensors, picture)
    exact, quick = (Backbone(save(tensors), each)(picture[None]).reshape(36, -1)[:, -384:] for each in (False, True))
    np.testing.assert_allclose(exact, expected, atol=0.02)
    assert np.corrcoef(quick.mean(axis=0), expected.mean(axis=0))[0, 1] > 0.95


def test_other_bytes_are_refused_under_a_pinned_name(tmp_path):
    with pytest.raises(WrongCall, match=r"no model\.safetensors"):
        weights.obtain("dinov2-small", tmp_path)
    (tmp_path / weights.FILE).write_bytes(save({"a": np.zeros(1)}))
    with pytest.raises(AbsentWeights, match="SHA-256 differs"):
        weights.obtain("dinov2-small", tmp_path)
    with pytest.raises(AbsentWeights, match="not hold the weights of a DINOv2"):
        weights.obtain("dinov2-base", tmp_path)


def test_absent_weights_say_how_to_get_them(tmp_path, monkeypatch):
    monkeypatch.setenv("OVERREAD_HOME", str(tmp_path))
    assert weights.pinned(CYTOLOGY, {}) == {}
    with pytest.raises(AbsentWeights, match="overread weights add dinov2-small"):
        weights.pinned(CYTOLOGY, {"measurements": "learned"})
    weights.keeper.add(f"dinov2-small@{'0' * 16}", b"damaged")
    with pytest.raises(AbsentWeights, match="absent or damaged"):
        weights.content_of(f"dinov2-small@{'0' * 16}")
    monkeypatch.setattr(weights, "has_extra", lambda: False)
    assert weights.pinned(CYTOLOGY, {}) == {}
    with pytest.raises(AbsentWeights, match=r"\[learned\]"):
        weights.pinned(CYTOLOGY, {"weights": "dinov2-small"})


@pytest.fixture(scope="module")
def cohort(pin):
    cases = with_rods()
    return cases, [overread.measure("cytology", case, {"weights": pin}).blocks for case in cases]


def fit(cases, blocks, pin, **options):
    return fit_model(CYTOLOGY, cases, blocks, Plan(options={"weights": pin, **options}, repeats=1, folds=3), LeftOut())


@pytest.fixture(scope="module")
def model(cohort, pin):
    return fit(*cohort, pin)


def test_auto_takes_what_sees_the_difference_and_reports_all_three(model):
    aucs = {each.name: each.auc.value for each in model.summary.validation.baselines}
    assert model.view.endswith("embedding")
    assert aucs["learned measurements"] > 0.95 > aucs["classic measurements"]
    page = overread.report_html(model)
    assert all(name in page for name in ("classic measurements", "learned measurements", "both kinds of measurements"))


def test_the_heat_map_points_at_the_cause_and_adds_up(model, pin):
    case = with_rod(99, (240, 96))
    measured = overread.measure("cytology", case, {"weights": pin})
    X, heat = model.viewed(measured.blocks, case), np.zeros((16, 16))
    heat[measured.arrays["tiles_counted"][0]] = patch_shares(model, X, 1, measured.arrays)
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    assert (28 * column + 14, 28 * row + 14) == pytest.approx((240, 96), abs=42)
    if model.view == "embedding" and model.summary.classifier != "knn":
        features = model.projector(X)
        odds = log_odds(model.logits(np.vstack([features, 0 * features])), np.array([1, 1]))
        assert heat.sum() == pytest.approx(odds[0] - odds[1], rel=0.01)


def test_evidence_keeps_the_classic_measurements_once_stored(model, tmp_path):
    model.save(tmp_path / "model")
    evidence = overread.load(tmp_path / "model").explain(with_rod(98, (96, 192)))
    assert (evidence.label, list(evidence.pictures)) == ("rod", ["heat_map"])
    assert next(each for each in evidence.variables if each.name == "mean radius").value == pytest.approx(10, rel=0.2)


def test_the_embedding_makes_a_stranger_unknown_to_a_classic_model_too(cohort, pin):
    model, (case, *_), (blocks, *_) = fit(*cohort, pin, measurements="classic"), *cohort
    face = np.asarray(portrait().convert("RGB").resize((224, 224)))[None]
    foreign = {**blocks, "embedding": embed(Tiles(face, np.ones((1, 224, 224)), face).arrays, pin)}
    reasons = model.answer(np.vstack([model.project(each, case) for each in (blocks, foreign)]), Judging()).reasons
    assert (list(reasons), "vision model" in reasons[1]) == ([1], True)


def test_both_kinds_name_what_each_classic_measurement_adds(cohort, pin):
    evidence = fit(*cohort, pin, measurements="both").explain(with_rod(98, (96, 192)))
    assert evidence.variables[0].contribution != 0
    assert "heat_map" in evidence.pictures


def test_faces_and_fundi_are_embedded_and_small_cohorts_stay_classic(pin, faces, eyes):
    for modality, folder in (("face", faces), ("vessels", eyes)):
        assert overread.train(modality, folder).beside is None
    model = overread.train("face", faces, options={"measurements": "learned"})
    photo = Case("", [File("a.png", encoded(portrait(1, 9)))])
    assert (model.read(photo)[0].candidates[0].label, list(model.explain(photo).pictures)) == ("p01", ["heat_map"])
    assert "learned measurements" in overread.report_html(model)


def test_a_large_field_gives_a_bounded_number_of_tiles_and_no_glass():
    picture = np.full((4000, 4000, 3), 240, np.uint8)
    picture[:, :2000] = np.random.default_rng(0).integers(0, 255, (4000, 2000, 3))
    tiles = case_tiles([field_tiles(picture, np.nan)] * 2)
    assert len(tiles.pixels) == MOST_TILES
    assert tiles.pixels.std(axis=(1, 2, 3)).min() > 20


def test_a_weak_model_without_weights_says_what_they_might_add(eyes):
    model = overread.train("vessels", eyes, options={"weights": "none"})
    assert model.summary.validation.auc.value < 0.9
    assert "overread weights add dinov2-small" in overread.report_html(model)
