import shutil

import pytest

import overread
from tests.samples import clinic, portrait
from tests.stacks import Home


def test_a_table_trains_as_in_the_library_and_reads_in_order(stack, wdbc):
    [model] = stack.json("train", "table", wdbc, "--name", "breast", "--classifier", "lp", "--seed", "3")
    expected = overread.train("table", wdbc, classifier="lp", seed=3).summary
    assert (model["name"], model["version"], model["classifier"], model["cases"]) == ("breast", 1, "lp", 569)
    assert model["validation"]["auc"] == pytest.approx(expected.validation.auc.model_dump())
    assert model == stack.http("GET", "/v1/models/breast").json()
    assert [reading["source"] for reading in stack.json("read", "breast@1", wdbc)] == [str(n) for n in range(1, 570)]


def test_bad_files_are_named_and_the_rest_still_finishes(stack, faces, tmp_path):
    cohort = shutil.copytree(faces, tmp_path / "cohort")
    (cohort / "p01/empty.jpg").touch()
    (cohort / "p01/cut.JPG").write_bytes((faces / "p01/01.jpg").read_bytes()[:3000])
    (cohort / "p01/Thumbs.db").touch()
    *rejected, model = stack.json("train", "face", cohort, "--name", "mixed", status=1)
    assert [r["source"] for r in rejected] == [str(cohort / "p01/empty.jpg"), str(cohort / "p01/cut.JPG")]
    assert (model["cases"], model["left_out"]["rejected"]) == (9, 2)
    paths = [cohort / name for name in ("p02/01.jpg", "p01/cut.JPG", "gone.jpg", "p03/01.jpg")]
    readings = stack.json("read", "mixed", *paths, status=1)
    assert [(r["source"], r["status"]) for r in readings] == list(
        zip(map(str, paths), ["done", "rejected", "rejected", "done"], strict=True)
    )
    assert readings[3]["neighbours"][0]["source"] == str(paths[3])


def test_adding_a_class_measures_only_what_is_new(stack, faces, tmp_path):
    cohort = shutil.copytree(faces, tmp_path / "cohort")
    stack.run("train", "face", cohort, "--name", "growing")
    with stack.client() as client:
        before = len(list(client.jobs()))
        (cohort / "p04").mkdir()
        portrait(4).save(cohort / "p04/only.png")
        [model] = stack.json("train", "face", cohort, "--name", "growing", "--live", "--set", "median=no")
        assert [job.task for job in list(client.jobs())[before:]] == ["measure", "train"]
    assert (model["version"], model["live"], model["cases"]) == (2, True, 10)
    assert not model["validation"]["per_class"]["p04"]["validated"]


def test_train_uses_exactly_its_inputs_and_deletes_nothing(stack, tmp_path):
    for seed in (1, 2):
        frame = clinic(20, seed).rename(columns={"id": "nr", "label": "outcome"})
        frame.loc[0, "outcome"] = None
        frame.to_excel(tmp_path / f"{seed}.xlsx", index=False)
    common = ("--name", "exact", "--label", "outcome", "--id", "nr")
    first = stack.run("train", "table", tmp_path / "1.xlsx", *common)
    assert "Left out 1 with no label" in first.stderr
    assert stack.json("train", "table", tmp_path / "2.xlsx", *common)[-1]["cases"] == 19
    assert stack.json("train", "table", "--name", "exact")[-1]["cases"] == 38
    assert stack.json("read", "exact", tmp_path / "2.xlsx")[0]["source"] == "P2-000"
    assert [m["live"] for m in stack.json("models", "exact")] == [True, False, False]
    assert stack.json("models", "--live", "exact@3")[0]["live"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("read nothing {}", 2, "no model 'nothing'"),
        ("train smell {} --name a", 2, "no modality 'smell'"),
        ("train table gone.csv --name a", 2, "gone.csv"),
        ("train table {} --name a/b", 2, "--name"),
        ("train table {} --name a --set colour=red", 2, "colour"),
        ("train table {} --name a --columns height", 2, "'height'"),
        ("train table {} --name a --label outcome", 1, "wdbc.csv: there is no column 'outcome'"),
        ("train table --name nothing", 2, "no cohort"),
    ],
)
def test_a_mistake_gets_a_message_and_its_exit_status(embedded, wdbc, arguments, status, message):
    assert message in embedded.run(*arguments.format(wdbc).split(), status=status).stderr


def test_a_remote_gateway_is_reached_by_url_and_key(embedded, wdbc, tmp_path):
    remote = Home(tmp_path, OVERREAD_URL=embedded.url, OVERREAD_API_KEY=embedded.key("trainer"))
    assert remote.json("train", "table", wdbc, "--name", "remote", "--classifier", "lda")[-1]["cases"] == 569
    remote.env["OVERREAD_API_KEY"] = "wrong"
    assert "valid key" in remote.run("read", "remote", wdbc, status=2).stderr
    assert list(tmp_path.iterdir()) == []
