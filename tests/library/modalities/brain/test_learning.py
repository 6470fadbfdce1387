"""Models of grey matter maps, and their maps."""

import base64
import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from sklearn import decomposition

import overread
from overread import CannotTrain, Case, File, WrongCall
from overread.modalities.brain import BRAIN
from overread.modalities.brain.exhibits import leading_regions, maps
from overread.modalities.brain.views import SCALES, view
from overread.plan import Judging, Plan
from overread.reducers import PCA
from overread.reducers.pca import compact
from overread.results import LeftOut
from overread.training import fit_model
from tests.brain_samples import grey_map, head, opened, region

REGIONS = {"a": None, "b": "left_hippocampus", "c": "right_cerebellum_cortex"}
QUICK = {"smoothing": 6, "components": 5}


def case(seed, name=None, by=0.4, **about):
    return Case(str(seed), [File("a.nii", grey_map(seed, name and region(name), by).to_bytes())], **about)


@pytest.fixture(scope="module")
def cohort():
    """Everyone in class c is old, and its thin cerebellum is in step with age."""
    cases = []
    for number in range(24):
        label, age = "abc"[number % 3], 30 + number + 40 * (number % 3 == 2)
        attributes = {"Age": age, "site": 1 + number // 12, "sex": "MF"[number % 2]}
        cases.append(
            case(number, REGIONS[label], 0.6 if label == "b" else age / 300, label=label, attributes=attributes)
        )
    return cases, [overread.measure("brain", each).blocks for each in cases]


def fit(cases, blocks, **options):
    return fit_model(BRAIN, cases, blocks, Plan(options=QUICK | options, repeats=1), LeftOut())


@pytest.fixture(scope="module")
def model(cohort):
    return fit(*cohort)


def test_compact_cases_have_the_principal_components_of_the_voxels():
    X = np.random.default_rng(0).normal(3, 1, (30, 25_000)).astype(np.float32)
    X[7] = X[3]
    small, expected = compact(X), decomposition.PCA(5, svd_solver="full").fit(X[:20].astype(float))
    assert small.shape[1] <= 30
    ours = PCA(5).freeze(small[:20], None)(small[20:])
    np.testing.assert_allclose(abs(ours), abs(expected.transform(X[20:])), atol=2e-3)


def test_planted_atrophy_comes_out_as_its_region(model):
    for label in (1, 2):
        name, mean = leading_regions(maps(model, label, 0)[1])[0]
        assert (name.replace(" ", "_"), mean < 0) == (REGIONS["abc"[label]], True)


def test_the_pattern_is_the_covariance_times_the_weights(model, cohort):
    X = view(model.view, {"grey": np.array([each["grey"] for each in cohort[1]])})
    weights, pattern = maps(model, 1, 0)
    logits, centred = model.logits(model.projector(X)), (X - X.mean(axis=0)) / SCALES["grey"]
    odds = centred @ weights
    assert np.ptp(odds - (logits[:, 1] - logits[:, 0])) < 1e-2
    np.testing.assert_allclose(pattern, centred.T @ odds / len(X) / odds.std(), atol=1e-4)


def test_each_pair_gets_its_figures_and_its_maps(model):
    page, files = overread.report_html(model), zipfile.ZipFile(io.BytesIO(overread.export(model)))
    assert all(f"Activation pattern: {pair}" in page for pair in ("a against b", "a against c", "b against c"))
    assert "Each pair of classes" in page
    assert opened(files.read("weight_map_2_against_3.nii.gz")).header["sform_code"] == 4  # MNI152


def test_a_reading_shows_what_drove_it(model):
    evidence = model.explain(case(99, "left_hippocampus", 0.6))
    table = base64.b64decode(evidence.files["regions.csv"].partition(",")[2]).decode()
    assert (evidence.label, table.splitlines()[1].split(",")[0]) == ("b", "left hippocampus")


def test_a_copy_stays_in_the_fold_of_its_original(cohort):
    cases, blocks = cohort
    assert fit([*cases, cases[0]], [*blocks, blocks[0]]).summary.validation.groups == 24


def test_maps_and_scans_are_not_mixed(model, cohort):
    scan = Case("t1", [File("t1.nii", head().to_bytes())], label="a")
    assert "trained on grey matter maps" in model.read(scan)[0].problem.detail
    cases, blocks = cohort
    with pytest.raises(CannotTrain, match="mixes 1 T1 scans and 23"):
        fit(cases, [{**blocks[0], "check": np.zeros(4)}, *blocks[1:]])
    with pytest.raises(CannotTrain, match="needs T1 scans"):
        fit(cases, blocks, input="white")


@pytest.fixture(scope="module")
def adjusted(cohort):
    return fit(*cohort, regress="age, sex,site")


def test_what_is_regressed_out_is_not_learned(model, adjusted):
    before, after = (
        dict(leading_regions(maps(each, 2, 0)[1]))["right cerebellum cortex"] for each in (model, adjusted)
    )
    assert abs(after) < 0.4 * abs(before)
    assert adjusted.covariates.categories == (None, ("f", "m"), ("1", "2"))


@pytest.mark.parametrize(
    ("attributes", "named"),
    [
        ({"sex": "male", "site": 1}, "'age'"),
        ({"age": 50, "sex": "F", "site": 3}, "site"),
        ({"age": 600, "sex": "F", "site": 1}, "age is 600"),
    ],
)
def test_a_reading_without_a_usable_covariate_is_refused_by_name(adjusted, attributes, named):
    [reading] = adjusted.read(case(99, attributes=attributes))
    assert (reading.status, named in reading.problem.detail) == ("rejected", True)


def test_an_adjusted_model_reads_and_explains_once_stored(adjusted, tmp_path):
    adjusted.save(tmp_path / "model")
    new = case(99, "left_hippocampus", 0.6, attributes={"age": "45", "SEX": "female", "site": "2"})
    assert overread.load(tmp_path / "model").explain(new).label == "b"


def test_a_scan_of_another_contrast_is_unknown(cohort):
    cases, blocks = cohort
    scans = [{**each, "check": np.float32([0.98, 0, 1, 0.76 + n / 1000])} for n, each in enumerate(blocks)]
    model, new = fit(cases, scans), [{**scans[0], "check": np.float32([0.98, 0, 1, ratio])} for ratio in (0.74, 0.6)]
    reasons = model.answer(np.vstack([model.project(each, cases[0]) for each in new]), Judging()).reasons
    assert (list(reasons), "another scanner" in reasons[1]) == ([1], True)


def test_head_size_is_the_measured_cranium(cohort):
    cases, blocks = cohort
    sized = [{**each, "volumes": np.append(1400 + 9 * n, each["volumes"][1:])} for n, each in enumerate(blocks)]
    assert fit(cases, sized, regress="head_size").covariates.quantiles[[0, -1], 0].tolist() == [1400, 1607]


def test_training_names_a_covariate_that_cases_lack(cohort):
    cases, blocks = cohort
    with pytest.raises(WrongCall, match="weight"):
        fit(cases, blocks, regress="weight")
    with pytest.raises(CannotTrain, match="1 cases lack"):
        fit([replace(cases[0], attributes={}), *cases[1:]], blocks, regress="age")
