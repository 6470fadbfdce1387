"""Marking nuclei on a stored case, and reading it again."""

import json

import numpy as np
import pytest

from overread import File
from overread_client import GatewayError
from tests.cytology_samples import mark, marks_file, smear, square
from tests.samples import encoded

PICTURE, CENTRES = smear(60, 12)
FIELD = File("a.png", encoded(PICTURE))


def test_marks_make_revisions_and_earlier_readings_keep_theirs(slides, client):
    first = client.read("slides", FIELD, marks_file(mark(CENTRES[0], "Ignore*")))
    evidence = client.evidence(first.id)
    chosen = marks_file(*(mark(square(at + 2, 13)) for at in CENTRES[:6]))
    assert client.annotate(first.case, chosen, base=0).number == 1
    second = client.read_again("slides", first.case)
    case = client.case(first.case)
    assert (second.case, second.revision, second.status, case.revision) == (first.case, 1, "done", 1)
    assert (case.measurements["nuclei"], case.measurements["nuclei_marked"]) == (6, 6)
    [outlines] = [a for a in case.artifacts if a.name == "outlines.geojson"]
    assert len(json.loads(client.artifact(outlines.id))["features"]) == 6
    assert second.candidates == client.read("slides", FIELD, chosen).candidates != first.candidates
    assert (client.reading(first.id), client.evidence(first.id)) == (first, evidence)
    assert len(client.evidence(second.id).objects) == 6

    with pytest.raises(GatewayError, match="at revision 1, not 0"):
        client.annotate(first.case, chosen, base=0)
    client.annotate(first.case)
    client.read_again("slides", first.case)
    assert client.case(first.case).measurements["nuclei"] == 25
    revisions = list(client.revisions(first.case))
    assert [(each.number, len(each.files)) for each in revisions] == [(0, 1), (1, 1), (2, 0)]
    assert client.artifact(revisions[1].files[0].id) == chosen.read()


def test_a_preview_shows_the_snake_settle_and_stores_nothing(slides, client):
    case = client.read("slides", FIELD).case
    body = {"files": {"a.geojson": [mark(CENTRES[3], "Ignore*"), mark(square(CENTRES[0] + 3, 14)), mark(CENTRES[1])]}}
    snake, click = slides.http("POST", f"/v1/cases/{case}/annotations/preview", json=body).json()["items"]
    misses = [np.hypot(*(np.mean(step, axis=0) - CENTRES[0])) for step in snake["steps"]]
    assert (snake["number"], len(misses) > 10, misses[0] > 4, misses[-1] < 1) == (2, True, True, True)
    np.testing.assert_allclose(np.mean(click["outline"], axis=0), CENTRES[1], atol=1)
    assert [each.number for each in client.revisions(case)] == [0]


def test_wrong_annotations_are_refused_or_can_be_mended(slides, client):
    case = client.read("slides", FIELD).case
    with pytest.raises(GatewayError, match=r"must end in \.geojson"):
        client.annotate(case, File("a.txt", b"{}"))
    with pytest.raises(GatewayError, match="not JSON"):
        client.preview(case, File("a.geojson", b"{"))
    with pytest.raises(GatewayError, match="table model"):
        client.read_again("labs", case)
    kiosk = slides.key("kiosk")
    for path, body in (
        ("annotations", {"files": {}}),
        ("annotations/preview", {"files": {}}),
        ("readings", {"model": "slides"}),
    ):
        assert slides.http("POST", f"/v1/cases/{case}/{path}", kiosk, json=body).status_code == 403
    client.annotate(case, marks_file(mark(CENTRES[0])))
    assert "and it has 1" in client.read_again("slides", case).problem.detail
    client.annotate(case)
    assert client.read_again("slides", case).status == "done"


def test_training_takes_the_latest_revision(slides, client):
    member = next(client.cases("slides"))
    before = client.read_again("slides@1", member.id)
    client.annotate(member.id, marks_file(mark([[0, 0], [108, 0], [108, 288], [0, 288]], "Region*")))
    model = client.train("slides")
    after = client.read_again(f"slides@{model.version}", member.id)
    assert (model.cases, client.case(member.id).measurements["nuclei"]) == (6, 10)
    assert (before.similarity, after.similarity) == pytest.approx((1, 1), abs=1e-3)
    assert client.read_again("slides@1", member.id).similarity < 0.99


def test_a_models_refusal_leaves_the_case_measured(slides, client):
    reading = client.read("slides", File("a.png", encoded(PICTURE, dpi=(101_600,) * 2)))
    case = client.case(reading.case)
    assert (reading.status, "had no scale" in reading.problem.detail) == ("rejected", True)
    assert (case.status, case.measurements["um_per_px"]) == ("done", 0.25)
