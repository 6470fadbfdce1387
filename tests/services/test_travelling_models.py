import pytest

from overread.cases import File
from overread_client import GatewayError
from tests.samples import clinic, encoded, portrait

ROW = {"age": 71, "glucose": 130, "smoker": "yes"}


def test_a_model_is_exported_and_imported_without_its_patients(trained, client, tmp_path):
    trained.run("export", "labs@1", "--out", file := tmp_path / "theirs.model")
    assert b"P0-0" not in file.read_bytes()
    [model] = trained.json("import", file)
    assert (model["name"], model["version"], model["live"], model["imported"]) == ("theirs", 1, True, True)
    assert "another site" in model["warnings"][0]
    assert client.custody.import_model("theirs", file).version == 1

    here, there = client.read("labs@1", ROW), client.read("theirs", ROW)
    assert (there.candidates, there.unknown, there.neighbours) == (here.candidates, False, [])
    assert client.evidence(there.id).variables
    assert client.read("theirs", ROW | {"glucose": 5.4}).unknown
    assert client.review(there.id, "ill", join=True).review.cohort == "theirs"
    assert client.monitoring("theirs").reviewed == 1
    client.add_tables("theirs", File("local.csv", clinic(30, seed=5).to_csv(index=False).encode()))
    assert client.evaluate("theirs", "theirs").held_out == 31

    for call, status, words in (
        (lambda: client.report("theirs"), 409, "imported"),
        (lambda: client.custody.import_model("faces", file), 409, "another name"),
        (lambda: client.custody.import_model("cut", File("a.model", file.read_bytes()[:-9])), 422, "damaged"),
        (lambda: client.custody.import_model("a@1", file), 422, "name"),
    ):
        with pytest.raises(GatewayError, match=words) as refusal:
            call()
        assert refusal.value.status == status


def test_a_model_that_keeps_its_cases_leaves_only_if_asked_and_can_be_withdrawn(trained, client):
    with pytest.raises(GatewayError, match=r"would hold patients' data.*--with-cases"):
        client.custody.export_model("faces")
    content = client.custody.export_model("faces", with_cases=True)
    client.custody.import_model("their-faces", File("faces.model", content))
    photo = File("new.jpg", encoded(portrait(2, 9), "JPEG"))
    here, there = client.read("faces", photo), client.read("their-faces", photo)
    assert (there.candidates, there.similarity) == (here.candidates, here.similarity)
    assert {(each.case, each.source) for each in there.neighbours} == {(None, "a case of another site")}
    assert [each.retrain for each in client.custody.erase(models=["their-faces"]).models] == [False]
    assert client.model("their-faces").weights is None
