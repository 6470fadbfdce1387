import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest

import overread
from overread import Case, File
from overread_client import GatewayError
from tests.samples import clinic, encoded, portrait

ROW = {"age": 60, "glucose": 150, "smoker": "yes"}
WAIT = {"Prefer": "wait=30"}
PHOTO = File("new.png", encoded(portrait(2, 9)))


def test_a_row_is_answered_with_the_contracts_object(trained):
    answer = trained.http("POST", "/v1/models/labs/readings", json={"measurements": ROW}, headers=WAIT)
    reading = answer.json()
    assert (answer.status_code, reading["status"], reading["model"], reading["source"]) == (200, "done", "labs@1", "1")
    assert [candidate["label"] for candidate in reading["candidates"]] == ["ill", "well"]
    assert (reading["plausible"], reading["unknown"], reading["reason"], reading["problem"]) == (
        ["ill"],
        False,
        None,
        None,
    )
    assert trained.http("GET", f"/v1/readings/{reading['id']}").json() == reading


@pytest.mark.parametrize(
    ("model", "body"), [("labs", {"json": {"measurements": ROW}}), ("faces", {"files": {"file": ("a", PHOTO.content)}})]
)
def test_without_prefer_the_answer_is_202_with_a_location(trained, model, body):
    answer = trained.http("POST", f"/v1/models/{model}/readings", **body)
    assert answer.status_code == 202
    assert trained.http("GET", answer.headers["location"], headers=WAIT).json()["status"] == "done"


def test_a_rejected_photo_is_a_finished_reading(trained):
    answer = trained.http("POST", "/v1/models/faces/readings", files={"file": ("a.jpg", b"")}, headers=WAIT)
    assert (answer.status_code, answer.json()["status"], answer.json()["candidates"]) == (200, "rejected", [])
    assert answer.json()["problem"]["detail"].startswith("a.jpg: the file is empty")


@pytest.mark.parametrize(("name", "case"), [("labs", ROW), ("faces", PHOTO)])
def test_the_services_answer_as_the_library_does(client, name, case):
    model = overread.load(client.artifact(client.model(name).weights))
    [expected], served = model.read(case if case is ROW else Case("new", [case])), client.read(name, case)
    assert [(c.label, pytest.approx(c.probability)) for c in expected.candidates] == [
        (c.label, c.probability) for c in served.candidates
    ]
    assert served.similarity == pytest.approx(expected.similarity, abs=1e-5)


def test_a_case_carries_several_files_a_patient_and_attributes(client):
    side = File("side.txt", b"<script>alert(1)</script>")
    reading = client.read("faces", side, PHOTO, patient="O'Neil; --", attributes={"age": 7, "site": "north"})
    assert (reading.candidates[0].label, reading.attributes) == ("p02", {"age": 7, "site": "north"})
    assert list(client.readings(patient="O'Neil; --")) == [reading]
    artifacts = client.case(reading.case).artifacts
    assert [artifact.name for artifact in artifacts] == ["side.txt", "new.png", "crop.png"]
    assert all(hashlib.sha256(client.artifact(a.id)).hexdigest() == a.sha256 for a in artifacts)
    assert client.case(reading.neighbours[0].case).source == reading.neighbours[0].source


def test_an_upload_is_never_served_as_a_page(trained, client):
    [upload] = client.case(client.read("faces", File("a.html", b"<script>")).case).artifacts
    headers = trained.http("GET", f"/v1/artifacts/{upload.id}").headers
    assert (headers["content-type"], headers["content-disposition"][:10]) == ("application/octet-stream", "attachment")


def test_the_threshold_can_be_set_for_one_reading(client):
    assert [client.read("faces", PHOTO, threshold=t).unknown for t in (0, 1)] == [False, True]


def test_a_batch_keeps_its_order_and_its_bad_members(client):
    photos = client.read_batch("faces", PHOTO, File("b.png", b"no"), PHOTO)
    rows = client.read_batch("labs", ROW, {"age": 60}, {**ROW, "id": 7})
    assert [r.status for r in photos] == [r.status for r in rows] == ["done", "rejected", "done"]
    assert [r.source for r in rows] == ["1", "2", "7"]


def test_a_table_is_a_batch_unless_it_has_one_row(client):
    table, single = (File("t.csv", clinic(n, seed=1).to_csv(index=False).encode()) for n in (2500, 1))
    assert [reading.source for reading in client.read_batch("labs", table)] == clinic(2500, seed=1).id.tolist()
    assert client.read("labs", single).source == "P1-000"
    with pytest.raises(GatewayError, match="/batch"):
        client.read("labs", table)


def test_rows_that_share_a_batch_each_get_their_own_answer(client):
    rows = [{**ROW, "glucose": 100 + n / 2} if n % 7 else {"age": 1} for n in range(80)]
    with ThreadPoolExecutor(16) as pool:
        together = list(pool.map(lambda row: client.read("labs", row), rows))
    alone = client.read_batch("labs", *rows)
    assert [r.similarity for r in together] == pytest.approx([r.similarity for r in alone])
