import csv
import io
from datetime import timedelta
from secrets import token_hex

import pytest

from overread import NOTICE

ROW = {"age": 60, "glucose": 150, "smoker": "yes"}


def parsed(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def test_exported_text_stays_text_and_an_unknown_case_has_no_candidate(trained, client, tmp_path):
    order = token_hex()
    known = client.read("labs", ROW, order=order, patient="=1+1", source='@Zoë, "a"\nb')
    client.review(known.id, "well", note="-cmd")
    client.read("labs", {**ROW, "glucose": 90_000}, order=order, threshold=0.5)
    client.read("labs", {"age": 1}, order=order)
    trained.run("readings", "labs", "--order", order, "--out", tmp_path / "out.csv")
    first, unknown, rejected = parsed((tmp_path / "out.csv").read_bytes())
    assert (first["patient"], first["source"], first["review note"]) == ("'=1+1", '\'@Zoë, "a"\nb', "'-cmd")
    assert (first["first candidate"], first["state"], first["notice"]) == ("ill", "corrected", NOTICE)
    assert float(first["probability of ill"]) == pytest.approx(known.candidates[0].probability)
    assert (unknown["unknown"], unknown["first candidate"], unknown["probability of ill"]) == ("True", "", "")
    assert unknown["flagged"] == ""
    assert "no column" in rejected["problem"]


def test_an_export_has_every_reading_of_its_period(client):
    before, *inside = client.read("labs", ROW), *client.read_batch("labs", *[ROW] * 1200)
    after = client.read("labs", ROW)
    period = {"since": (before.created + timedelta(milliseconds=1)).isoformat(), "until": after.created.isoformat()}
    ids = [reading.id for reading in inside]
    assert [row["id"] for row in parsed(b"".join(client.readings_csv(**period)))] == ids
    assert [reading.id for reading in client.readings("labs", newest=True, **period)] == ids[::-1]
