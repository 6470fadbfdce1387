"""Finding and reviewing readings, what the reviews say of a model, and changing a cohort."""

import base64
import io

import pytest
from PIL import Image

from overread.cases import File
from overread_client import GatewayError
from overread_client.schemas import Training
from tests.face_samples import from_a_phone
from tests.samples import clinic, portrait
from tests.stacks import until

ILL = {"age": 60, "glucose": 150, "smoker": "yes"}


@pytest.fixture
def model(client, request, tmp_path):
    """The name of a table model that only this test uses."""
    clinic().to_csv(tmp_path / "labs.csv", index=False)
    client.create_cohort(name := request.function.__name__[5:60], "table")
    client.add_tables(name, tmp_path / "labs.csv")
    client.train(name, classifier="lda", repeats=1)
    return name


def read_rows(stack, model, rows):
    return stack.http("POST", f"/v1/models/{model}/readings/batch", json={"rows": rows}).json()["items"]


def listed(stack, **query):
    """All pages, two readings at a time."""
    items, cursor = [], {}
    while True:
        page = stack.http("GET", "/v1/readings", params={"limit": 2, **query, **cursor}).json()
        items += [each["id"] for each in page["items"]]
        if not page["next_cursor"]:
            return items
        cursor = {"cursor": page["next_cursor"]}


def test_filters_and_search_find_each_reading_once(trained, client, model):
    names = [("Ärzt-2", "x"), ("ärzt-1", "ärzt-1"), ("other", "scans/ÄRZT-0.png"), (None, "ärzt_9"), ("%", "y")]
    rows = [{"measurements": ILL, "patient": patient, "source": source} for patient, source in names]
    rows += [{"measurements": ILL | {"glucose": value}, "patient": "Ärzt-1"} for value in (9000, "high")]
    ids = [reading["id"] for reading in read_rows(trained, model, rows)]
    client.review(ids[0], "ill")
    assert listed(trained, model=model) == ids
    assert listed(trained, model=model, newest=True, state=["answered", "unknown"]) == ids[5:0:-1]
    assert listed(trained, model=f"{model}@1", state=["confirmed", "rejected"]) == [ids[0], ids[6]]
    assert listed(trained, search=" äRZT") == [ids[place] for place in (1, 5, 6, 0, 2, 3)]
    assert listed(trained, search="ärzt", state="unknown", model=model) == [ids[5]]
    assert listed(trained, patient="Ärzt-1", newest=True) == [ids[6], ids[5]]
    assert listed(trained, search="%", model=model) == [ids[4]]
    assert listed(trained, search="ärzt", model="labs") == []


def test_a_review_joins_the_cohort_with_only_its_columns_and_can_be_taken_back(trained, client, model):
    reading = client.read(model, ILL | {"label": "well"})
    assert client.review(reading.id, "ILL", join=True).state == "confirmed"
    assert client.review(reading.id, "well", "Second test.", join=True).review.cohort == model
    *_, joined = client.cases(model)
    assert (joined.measurements, client.cohort(model).labels) == (ILL, {"ill": 60, "well": 61})
    assert (client.review(reading.id, None).state, client.cohort(model).cases) == ("dismissed", 120)
    history = trained.http("GET", f"/v1/readings/{reading.id}/reviews").json()["items"]
    assert [each["state"] for each in history] == ["confirmed", "corrected", "dismissed"]
    with pytest.raises(GatewayError, match="could be read"):
        client.review(client.read(model, ILL | {"age": "old"}).id, "ill", join=True)
    by_machine = trained.http("POST", f"/v1/readings/{reading.id}/reviews", trained.key("integration"), json={})
    assert by_machine.status_code == 403


def test_monitoring_counts_only_new_cases_and_notices_a_shift(trained, client, model):
    def read(table):
        return read_rows(trained, model, [{"measurements": row} for row in table.to_dict("records")])

    assert client.monitoring(model).drift is None
    known = next(client.cases(model))
    client.review(client.read_again(model, known.id).id, known.label)
    for number, reading in enumerate(read(clinic(40, seed=5))[:20]):
        client.review(reading["id"], reading["candidates"][number % 2]["label"])
    seen = client.monitoring(model)
    assert (seen.reviewed, seen.accuracy.value, seen.worse, seen.drift) == (20, 0.5, True, [])
    assert seen.validated == client.model(model).validation.accuracy
    older = clinic(200, seed=6)
    read(older.assign(age=older.age + 12))
    assert [line.split(":")[0] for line in client.monitoring(model).drift] == ["age has shifted"]


def test_excluded_cases_are_not_trained_on_and_a_cancelled_training_makes_no_version(trained, client, model):
    first, second, *_ = client.cases(model)
    client.change_case(model, first.id, excluded=True)
    assert client.change_case(model, second.id, label="well").label == "well"
    job = client.start_training(Training(name=model, repeats=100))
    until(lambda: trained.http("GET", f"/v1/jobs/{job.id}").json()["progress"])
    assert client.cancel(job.id).problem.type.endswith("cancelled")
    again = client.train(model, classifier="lda", repeats=1)  # the one worker is free again
    assert (again.version, again.cases, again.validation.per_class["ill"].cases) == (2, 119, 59)
    with pytest.raises(GatewayError, match="ended already"):
        client.cancel(job.id)


def test_a_picture_is_upright_and_says_nothing_of_where_it_was_taken(trained, client):
    reading = client.read("faces", File("a.jpg", from_a_phone(portrait(1).crop((0, 0, 256, 240)))))
    upload = client.case(reading.case).artifacts[0]
    answer = trained.http("GET", f"/v1/artifacts/{upload.id}/picture?size=128")
    picture = Image.open(io.BytesIO(answer.content))
    assert (answer.headers["x-full-size"], picture.size, dict(picture.getexif())) == ("256x240", (128, 120), {})
    assert trained.http("GET", f"/v1/artifacts/{client.model('faces').weights}/picture").status_code == 404


def test_a_training_photo_under_another_name_does_not_count_as_a_success(client, faces):
    before = client.monitoring("faces").reviewed
    reading = client.read("faces", File("other.jpg", (faces / "p01" / "01.jpg").read_bytes()))
    assert client.review(reading.id, "p01").state == "confirmed"
    assert client.monitoring("faces").reviewed == before


def preview(stack, paths, labels=None, **listing):
    contents = {"labels": "l.csv", "contents": {"l.csv": base64.b64encode(labels.encode()).decode()}} if labels else {}
    return stack.http(
        "POST", "/v1/previews/folder", json={"modality": "cytology", "paths": paths, **contents, **listing}
    )


def test_a_folders_preview_follows_the_commands_rules(embedded):
    paths = ["a/p1/1.png", "a/p1/1.geojson", "a/p1/2.png", "b/3.png", "b/notes.txt", "loose.png"]
    seen = preview(embedded, paths, together=True).json()
    assert [(case["label"], case["patient"], case["files"]) for case in seen["cases"]] == [
        ("a", "a/p1", [["a/p1/1.png"], ["a/p1/1.geojson"], ["a/p1/2.png"]]),
        ("b", None, [["b/3.png"]]),
    ]
    assert (seen["unlabelled"], preview(embedded, ["loose.png"]).json()["unlabelled"]) == (1, 1)
    seen = preview(embedded, paths, "path;label;age\nb\\3.png;x;61\ngone.png;y;50\n").json()
    assert [(case["source"], case["attributes"]) for case in seen["cases"]] == [("b/3.png", {"age": 61})]
    assert seen["rejected"][0]["problem"]["detail"] == "gone.png: it is listed, but not there."


def test_a_preview_stays_within_its_folder(embedded, tmp_path):
    for path in (f"{tmp_path}/a.png", "../a.png", "a\0.png", "a" * 300):
        assert "not a path within" in preview(embedded, [path]).json()["detail"]
    for path in (tmp_path, "..\\a.png"):
        assert "not a path within" in preview(embedded, ["a.png"], f"path,label\n{path},x\n").json()["detail"]
    assert "both a file and a folder" in preview(embedded, ["a", "a/b.png"]).json()["detail"]
