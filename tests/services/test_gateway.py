import json
import re
from http.client import HTTPConnection

import pytest

ROW = {"measurements": {"age": 60, "glucose": 150, "smoker": "yes"}}


def test_health_needs_no_key(stack):
    assert [stack.http("GET", path, key="none").status_code for path in ("/healthz", "/readyz")] == [200, 200]


def test_a_kiosk_gets_only_a_receipt(trained):
    kiosk = trained.key("kiosk")
    receipt = trained.http("POST", "/v1/models/labs/readings", key=kiosk, json=ROW).json()
    assert (receipt["status"], receipt["candidates"], receipt["neighbours"]) == ("done", [], [])


def test_a_clinician_reads_but_does_not_train_until_the_key_is_revoked(trained):
    key = trained.key("clinician")
    assert trained.http("POST", "/v1/models/labs/readings", key=key, json=ROW).json()["candidates"]
    assert trained.http("POST", "/v1/models", key=key, json={"name": "labs"}).status_code == 403
    trained.run("keys", "revoke", trained.json("keys", "list")[-1]["id"])
    assert trained.http("GET", "/v1/models", key=key).status_code == 401


@pytest.mark.parametrize(
    ("method", "path", "request_", "status"),
    [
        ("GET", "/v1/nothing", {}, 404),
        ("GET", "/v1/models/nothing", {}, 404),
        ("GET", "/v1/models/labs@99999999999999999999", {}, 404),
        ("GET", "/v1/models/a%00b", {}, 404),
        ("GET", "/v1/readings/abc", {}, 404),
        ("DELETE", "/v1/models", {}, 405),
        ("GET", "/v1/readings?cursor=zzz", {}, 422),
        ("POST", "/v1/cohorts", {"json": {"name": "../x", "modality": "face"}}, 422),
        ("POST", "/v1/cohorts", {"json": {"name": "x", "modality": "smell"}}, 422),
        ("POST", "/v1/models", {"json": {"name": "labs", "cases": ["a\0"]}}, 422),
        ("POST", "/v1/models/labs/readings", {"content": b"{"}, 422),
        ("POST", "/v1/models/labs/readings", {"content": b"[" * 100_000}, 422),
        ("POST", "/v1/models/labs/readings", {"json": {"measurements": {"age": [1]}}}, 422),
        ("POST", "/v1/models/labs/readings?threshold=2", {"json": ROW}, 422),
        ("POST", "/v1/models/faces/readings", {"json": ROW}, 422),
        ("POST", "/v1/models/faces/readings", {"files": {"photo": b"x"}}, 422),
        ("POST", "/v1/models/faces/readings", {"files": {"file": b"x"}, "data": {"attributes": "{"}}, 422),
        (
            "POST",
            "/v1/models/faces/readings",
            {"content": b"x", "headers": {"Content-Type": "multipart/form-data"}},
            400,
        ),
    ],
)
def test_a_wrong_call_is_a_problem_document(trained, method, path, request_, status):
    answer = trained.http(method, path, **request_)
    assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json")
    assert answer.json().keys() == {"type", "title", "status", "detail"}
    assert answer.json()["status"] == status


def test_an_oversized_body_is_refused_before_it_is_sent(trained):
    connection = HTTPConnection(trained.url.removeprefix("http://"), timeout=10)
    headers = {"Authorization": f"Bearer {trained.admin_key}", "Content-Length": str(2**40)}
    connection.request("POST", "/v1/models/labs/readings", headers=headers)
    assert connection.getresponse().status == 413
    connection.close()


def test_the_openapi_document_is_whole_and_has_examples(stack):
    document = stack.http("GET", "/openapi.json").json()
    schemas = document["components"]["schemas"]
    assert set(re.findall(r'"\$ref": "[^"]*/([^"/]+)"', json.dumps(document))) <= schemas.keys()
    assert schemas["Row"]["properties"]["measurements"]["examples"]
    body = document["paths"]["/v1/models/{name}/readings"]["post"]["requestBody"]
    assert body["content"].keys() == {"multipart/form-data", "application/json"}


def test_no_patient_data_reaches_the_log_or_an_objects_name(trained):
    files, data = {"file": ("secret-name.jpg", b"x")}, {"patient": "secret-id"}
    answer = trained.http("POST", "/v1/models/faces/readings", files=files, data=data, headers={"Prefer": "wait=30"})
    assert answer.json()["status"] == "rejected"
    assert "secret" not in trained.log.read_text() + str(list(trained.path.rglob("*")))
