import pytest

from overread import File
from overread_client import GatewayError
from overread_client.schemas import Training
from tests.samples import clinic, encoded, portrait


def table(frame):
    return File("labs.csv", frame.to_csv(index=False).encode())


def test_versions_are_immutable_and_only_the_first_goes_live_by_itself(client):
    client.create_cohort("versions", "table")
    client.add_tables("versions", table(clinic(40)))
    first = client.train("versions", classifier="lda")
    client.add_case("versions", {"age": 70, "glucose": 99, "smoker": False}, label="well")
    second = client.train("versions", classifier="lda")
    assert [(m.version, m.cases, m.live) for m in (first, second)] == [(1, 40, True), (2, 41, False)]
    assert client.model("versions") == first
    client.make_live("versions", 2)
    row = {"age": 60, "glucose": 99, "smoker": "no"}
    assert [client.read(name, row).model for name in ("versions", "versions@1")] == ["versions@2", "versions@1"]
    assert [model.live for model in client.versions("versions")] == [False, True]
    assert [len(list(client.readings(name))) for name in ("versions", "versions@1")] == [2, 1]


def test_a_table_sent_again_adds_nothing_and_corrects_labels(client):
    client.create_cohort("again", "table")
    frame = clinic(10)
    first = client.add_tables("again", table(frame))
    frame.loc[0, "label"] = "ill"
    assert client.add_tables("again", table(frame)).cases == first.cases
    assert client.cohort("again").labels == {"ill": 6, "well": 4}
    client.remove_case("again", first.cases[0])
    assert client.cohort("again").cases == 9


def test_a_row_in_two_tables_of_one_import_is_two_cases_in_one_fold(client):
    client.create_cohort("twice", "table")
    client.add_tables("twice", table(clinic(20)), table(clinic(20)[:4].assign(label="ill")))
    model = client.train("twice", classifier="lda")
    assert (model.cases, model.validation.groups) == (24, 20)


def test_a_key_makes_an_upload_safe_to_repeat(client):
    client.create_cohort("keyed", "face")
    photo, other = (File("a.png", encoded(portrait(n))) for n in (1, 2))
    ids = {client.add_case("keyed", photo, label=label, key="k").id for label in ("a", "b")}
    assert [(case.id, case.label) for case in client.cases("keyed")] == [(*ids, "b")]
    with pytest.raises(GatewayError, match="other files"):
        client.add_case("keyed", other, label="a", key="k")


def test_training_on_the_stored_cohort_keeps_the_group_out_of_the_variables(client):
    client.create_cohort("sites", "table")
    client.add_tables("sites", table(clinic(60).assign(site=[n // 6 for n in range(60)])))
    client.train("sites", group="site", classifier="lda")
    again = client.train("sites", classifier="lda")
    assert (again.columns, again.validation.groups) == (["age", "glucose", "smoker"], 10)


def test_a_repeated_request_trains_once_and_its_job_shows_progress(client):
    request = Training(name="once", cohort="labs")
    job = client.start_training(request, "key-1")
    assert client.start_training(request, "key-1").id == job.id
    assert client.wait(job).model == "once@1"
    done = client.job(job.id)
    assert (done.status, done.model, done.progress.done) == ("done", "once@1", done.progress.total)


def test_training_that_cannot_succeed_says_why_and_makes_no_version(client):
    client.create_cohort("lonely", "table")
    client.add_tables("lonely", table(clinic(6).assign(label="ill")))
    with pytest.raises(GatewayError, match="two classes"):
        client.train("lonely")
    assert "lonely" not in [model.name for model in client.models()]


def test_a_name_keeps_its_modality(client):
    with pytest.raises(GatewayError, match="holds table cases"):
        client.create_cohort("labs", "face")
    with pytest.raises(GatewayError, match="is a table model"):
        client.train("labs", cohort="faces")


def test_cursors_walk_a_list_without_gap_or_repeat(trained):
    sources, params = [], {"limit": 50}
    while params.get("cursor", True):
        page = trained.http("GET", "/v1/cohorts/labs/cases", params=params).json()
        sources += [case["source"] for case in page["items"]]
        params["cursor"] = page["next_cursor"]
    assert sources == clinic().id.tolist()
