"""Keys and people that are limited to named cohorts and models."""

from types import SimpleNamespace

import pytest

from overread_client import Client
from tests.people import signed_in

ROW = {"age": 60, "glucose": 150, "smoker": "yes"}
LABS, BOTH = {"models": ["labs"]}, {"models": ["labs"], "cohorts": ["labs"]}


@pytest.fixture(scope="module")
def theirs(trained, faces):
    """Something of each kind that belongs to `faces`, and a reading of `labs`."""
    with trained.client() as client:
        reading = client.read("faces", next(faces.rglob("*.*")), patient="P-7781")
        case, jobs = next(client.cases("faces")), [job for job in client.jobs() if job.name == "faces"]
        return SimpleNamespace(
            reading=reading, case=case, upload=case.artifacts[0].id, job=jobs[0].id, row=client.read("labs", ROW),
            weights=client.model("faces").weights, own_weights=client.model("labs").weights,
        )  # fmt: skip


def statuses(stack, key, calls):
    return {
        (method, path): stack.http(method, f"/v1/{path}", key, json=body).status_code for method, path, body in calls
    }


def test_all_that_a_path_names_must_be_in_reach(trained, theirs):
    paths = [
        *(f"models/faces{rest}" for rest in ("", "@1", "/versions", "/inputs", "/monitoring")),
        "cohorts/faces", "cohorts/faces/cases", f"jobs/{theirs.job}", "readings?model=faces@1",
        *(f"readings/{theirs.reading.id}{rest}" for rest in ("", "/reviews")),
        *(f"cases/{case}{rest}" for case in (theirs.case.id, theirs.reading.case) for rest in ("", "/annotations")),
        f"artifacts/{theirs.upload}", f"artifacts/{theirs.upload}/picture", f"artifacts/{theirs.weights}",
    ]  # fmt: skip
    calls = [("GET", path, None) for path in paths]
    assert set(statuses(trained, trained.key("trainer", **BOTH), calls).values()) == {403}
    own = trained.key("trainer", models=["faces"], cohorts=["faces"])
    assert set(statuses(trained, own, calls).values()) == {200}


def test_all_that_a_body_names_must_be_in_reach(trained, theirs):
    calls = [
        ("POST", "cohorts", {"name": "faces", "modality": "face"}),
        ("POST", "models", {"name": "labs", "cohort": "faces"}),
        ("POST", "models?", {"name": "another", "cohort": "labs"}),
        ("POST", "models/labs/evaluations", {"cohort": "faces"}),
        ("POST", "models/labs@1/evaluations", {"cohort": "labs", "against": ["faces@1"]}),
        ("POST", f"cases/{theirs.row.case}/readings", {"model": "faces"}),
        ("POST", f"cases/{theirs.case.id}/readings", {"model": "labs"}),
    ]
    assert set(statuses(trained, trained.key("trainer", **BOTH), calls).values()) == {403}


def test_lists_hold_only_what_is_in_reach(trained, theirs):
    with Client(trained.url, trained.key("clinician", **BOTH)) as client:
        assert [each.name for each in (*client.models(), *client.cohorts())] == ["labs", "labs"]
        assert {reading.model.partition("@")[0] for reading in client.readings()} == {"labs"}
        assert {job.name for job in client.jobs()} == {"labs"}
        assert not list(client.readings(patient="P-7781"))
    key = trained.key("clinician", models=[])
    for path in ("models", "cohorts", "jobs", "readings", "readings?search=P-7781", "readings?state=answered"):
        assert trained.http("GET", f"/v1/{path}", key).json()["items"] == []


def test_a_model_alone_gives_its_answers_but_not_its_cohorts_cases(trained, theirs):
    key = trained.key("trainer", **LABS)
    with Client(trained.url, key) as client:
        made = client.read("labs", ROW)
        shown = [made, client.reading(made.id), client.review(made.id, None), *client.read_batch("labs", ROW)]
        assert made.candidates == theirs.row.candidates
        assert client.case(made.case).measurements == ROW
        for reading in (*shown, next(each for each in client.readings() if each.neighbours)):
            assert {(each.case, each.source) for each in reading.neighbours} == {(None, "")}
    calls = [
        ("GET", f"cases/{theirs.row.neighbours[0].case}", None),
        ("GET", f"artifacts/{theirs.own_weights}", None),
        ("GET", "models/labs/export", None),
        ("POST", f"readings/{made.id}/reviews", {"label": made.candidates[0].label, "join": True}),
    ]
    assert set(statuses(trained, key, calls).values()) == {403}
    assert trained.http("GET", "/v1/models/faces/report", trained.key("clinician", models=["faces"])).status_code == 403
    with Client(trained.url, trained.key("clinician", **BOTH)) as client:
        assert client.reading(theirs.row.id).neighbours == theirs.row.neighbours


def test_a_case_that_has_joined_a_cohort_is_changed_only_with_that_cohort(trained, theirs, client):
    key, reading = trained.key("clinician", **LABS), client.read("labs", ROW)
    client.review(reading.id, reading.candidates[0].label, join=True)
    undoing = trained.http("POST", f"/v1/readings/{reading.id}/reviews", key, json={"label": None})
    client.review(reading.id, None)
    assert undoing.status_code == 403
    client.read_again("faces", theirs.case.id)
    key = trained.key("clinician", models=["faces"])
    calls = [(method, f"cases/{theirs.case.id}/annotations", {"files": {}}) for method in ("GET", "POST")]
    assert list(statuses(trained, key, calls).values()) == [200, 403]


def test_a_persons_reach_holds_for_their_sign_in_and_a_new_one_ends_it(trained):
    with signed_in(trained, "clinician", **LABS) as person:
        assert [person.get(f"/v1/models/{name}").status_code for name in ("labs", "faces")] == [200, 403]
        path = f"/v1/people/{person.person['id']}"
        assert trained.http("PATCH", path, json={"name": "Renamed"}).json()["models"] == ["labs"]
        assert person.get("/auth/me").json()["models"] == ["labs"]
        assert trained.http("PATCH", path, json={"role": "admin"}).status_code == 422
        assert trained.http("PATCH", path, json={"models": None}).json()["models"] is None
        assert person.get("/auth/me").status_code == 401


def test_the_command_makes_a_limited_key(embedded):
    options = ("--model", "a", "--model", "b,c", "--cohort", "d", "--expires", "90d", "--rate", "600")
    key = embedded.run("keys", "create", "--role", "kiosk", *options).stdout.strip()
    me = embedded.http("GET", "/auth/me", key).json()
    assert (me["models"], me["cohorts"]) == (["a", "b", "c"], ["d"])
    assert embedded.json("keys", "list")[-1].items() >= {"expires": me["expires"], "rate": 600}.items()
    assert "admin" in embedded.run("keys", "create", "--role", "admin", "--model", "a", status=2).stderr


@pytest.mark.parametrize("wrong", [{"expires": "2001-01-01T00:00:00Z"}, {"models": ["a@1"]}, {"rate": 0}])
def test_a_key_that_could_not_work_is_not_made(embedded, wrong):
    assert embedded.http("POST", "/v1/keys", json={"name": "x", "role": "kiosk", **wrong}).status_code == 422
