"""`read --local`: the client measures, and sends only numbers."""

import json
from dataclasses import replace

import pytest
from safetensors.numpy import load, save

from overread import Case, File
from overread_client import GatewayError
from overread_client.local import OtherPipeline, measure_for
from tests.samples import clinic


def answer(reading):
    return {name: value for name, value in reading.items() if name not in ("id", "case", "created")}


def test_the_answer_equals_an_uploads_and_no_picture_arrives(slides, client, smears, faces, tmp_path):
    (tmp_path / "bad.png").write_bytes(b"no picture")
    for name, inputs in (("slides", [smears / "large", "--together"]), ("faces", [faces / "p01/01.jpg"])):
        [uploaded] = slides.json("read", name, *inputs, "--attribute", "age=61")
        here, bad = slides.json("read", name, *inputs, tmp_path / "bad.png", "--attribute", "age=61", "--local",
                                "--evidence", tmp_path / name, status=1)  # fmt: skip
        here, bad = (here, bad) if here["id"] else (bad, here)
        assert (answer(here), bad["status"]) == (answer(uploaded), "rejected")
        assert client.case(here["case"]).artifacts == []
        assert client.evidence(here["id"]).objects == client.evidence(uploaded["id"]).objects
        assert {path.suffix for path in (tmp_path / name).iterdir()} == {".json", ".png"}
        assert client.read_again(name, here["case"]).model_dump()["candidates"] == here["candidates"]


def test_of_a_table_only_the_models_columns_arrive(trained, client, tmp_path):
    clinic(5, seed=3).assign(name="A private name").to_csv(tmp_path / "new.csv", index=False)
    uploaded, here = (trained.json("read", "labs", tmp_path / "new.csv", *flag) for flag in ([], ["--local"]))
    assert [answer(each) for each in here] == [answer(each) | {"attributes": {}} for each in uploaded]
    assert set(client.case(here[0]["case"]).measurements) == {"age", "glucose", "smoker"}
    assert client.read_again("labs", here[0]["case"]).model_dump()["candidates"] == here[0]["candidates"]


def test_another_pipeline_or_wrong_numbers_are_refused(client, faces):
    model, case = client.model("faces"), Case("a.jpg", [File.at(faces / "p01/01.jpg")])
    measured = measure_for(model, case)
    newer = {name: json.dumps([99, *json.loads(key)[1:]]) for name, key in json.loads(measured.pipeline).items()}
    with pytest.raises(GatewayError, match="another pipeline version") as refused:
        client.read_measured("faces", replace(measured, pipeline=json.dumps(newer)))
    assert refused.value.status == 409
    with pytest.raises(OtherPipeline):
        measure_for(model.model_copy(update={"options": {"of_a_later_release": 1}}), case)
    with pytest.raises(GatewayError, match="safetensors"):
        client.read_measured("faces", replace(measured, packed=b"junk"))
    blocks = {name: block[:5].copy() if block.size > 99 else block for name, block in load(measured.packed).items()}
    assert client.read_measured("faces", replace(measured, packed=save(blocks))).status == "rejected"
