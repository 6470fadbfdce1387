"""Classify commits the readings of rows, for the gateway alone."""

import json

import grpc
import numpy as np
import pandas as pd
import pytest
from sqlalchemy import select

from overread import File
from overread_runtime.classifying import SECRET
from overread_runtime.packing import pack_matrix
from overread_runtime.record import Record, site
from overread_runtime.record.schema import models, new_ids
from overread_runtime.stubs.classify_pb2 import AnswerRequest, ReadRequest, Row
from overread_runtime.stubs.classify_pb2_grpc import ClassifyStub
from tests.samples import clinic
from tests.services.test_readings import ROW


@pytest.fixture
def direct(trained, client):
    """A call of `Read`, the record's secret, and a batch of one row."""
    client.read("labs", ROW)
    record = Record(trained.env.get("OVERREAD_DATABASE_URL") or f"sqlite:///{trained.path}/record.sqlite")
    with record.write() as db:
        secret = site.secret(db)
        model_id = db.scalar(select(models.c.id).where(models.c.name == "labs", models.c.version == 1))
    record.close()
    inputs = pack_matrix(np.ones((1, len(client.model("labs").columns))))
    case_id, reading_id = new_ids(2)
    row = Row(case_id=case_id, reading_id=reading_id, source="1", attributes=b"{}", measurements=b"{}")
    batch = ReadRequest(question=AnswerRequest(model_id=model_id, inputs=inputs), rows=[row], calls=b"[]")
    [process] = trained.processes("overread_classify")
    with grpc.insecure_channel(process.environ()["OVERREAD_CLASSIFY_ADDRESS"]) as channel:
        yield ClassifyStub(channel).Read, secret, batch


def test_without_the_records_secret_nothing_is_stored(trained, direct):
    read, secret, batch = direct
    for metadata in ([], [(SECRET, "")], [(SECRET, secret[::-1])]):
        with pytest.raises(grpc.RpcError) as refusal:
            next(read(iter([batch]), metadata=metadata))
        assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED
    assert trained.http("GET", f"/v1/readings/{batch.rows[0].reading_id}").status_code == 404


def test_a_batch_whose_response_was_lost_gets_the_same_one_again(trained, direct):
    read, secret, batch = direct
    first, second = read(iter([batch, batch]), metadata=[(SECRET, secret)])
    assert first == second
    stored = trained.http("GET", f"/v1/readings/{batch.rows[0].reading_id}").json()
    assert json.loads(first.findings[0]).items() <= stored.items()


def test_the_very_next_row_is_read_by_a_version_that_has_gone_live(trained, client, tmp_path):
    clinic(60).to_csv(tmp_path / "t.csv", index=False)
    for _ in range(2):
        trained.run("train", "table", tmp_path / "t.csv", "--name", "switched", "--classifier", "lda")
    for version in (1, 2, 1):
        client.make_live("switched", version)
        asked = (trained.http("POST", "/v1/models/switched/readings", json={"measurements": ROW}) for _ in range(2))
        assert [answer.json()["model"] for answer in asked] == [f"switched@{version}"] * 2


def test_a_wide_table_keeps_its_order_in_smaller_pieces(client):
    table = clinic(150, seed=4).join(pd.DataFrame(np.ones((150, 4000))).add_prefix("gene "))
    readings = list(client.read_table("labs", File("wide.csv", table.to_csv(index=False).encode())))
    assert [each.source for each in readings] == table.id.tolist()
    assert sorted(readings, key=lambda each: each.id) == readings


def test_a_repeated_row_is_audited_again(trained, client):
    first, second = (client.read("labs", ROW, idempotency_key="audited twice") for _ in range(2))
    entries = trained.http("GET", "/v1/audit", params={"about": first.id}).json()["items"]
    assert (second.id, [entry["action"] for entry in entries]) == (first.id, ["read_case"] * 2)
