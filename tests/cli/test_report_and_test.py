import zipfile

from tests.samples import clinic


def test_report_export_evidence_and_a_test_on_new_cases(stack, tmp_path):
    old, new = tmp_path / "old.csv", tmp_path / "new.csv"
    clinic(160).rename(columns={"label": "outcome"}).to_csv(old, index=False)
    frame = clinic(80, seed=1).assign(age=lambda f: f.age / 2 + 43.1, doctor="ill").rename(columns={"label": "outcome"})
    frame.to_csv(new, index=False)
    for columns in ("age,glucose,smoker", "smoker,age"):
        stack.run("train", "table", old, "--name", "risk", "--label", "outcome", "--columns", columns)

    stack.run("report", "risk", "--out", tmp_path / "out/report.html", "--export", tmp_path / "data.zip")
    served = stack.http("GET", "/v1/models/risk@1/report")
    assert served.text == (tmp_path / "out/report.html").read_text()
    assert (served.headers["content-type"][:9], "<h1>risk@1</h1>" in served.text) == ("text/html", True)
    with zipfile.ZipFile(tmp_path / "data.zip") as files:
        assert b"P0-159" in files.read("held_out.csv")

    assert "age has shifted" in stack.run("read", "risk", new).stderr
    reading = stack.json("read", "risk", new, "--sensitivity", "0.95", "--prevalence", "0.3")[1]
    assert reading["operating_point"]["flagged"]
    evidence = stack.http("GET", f"/v1/readings/{reading['id']}/evidence").json()
    assert {v["name"]: round(v["contribution"], 4) for v in evidence["variables"]} == reading["contributions"]

    [tested] = stack.json("test", "risk", new, "--against", "risk@2", "--answers", "doctor")
    assert (tested["held_out"], tested["auc"]["value"] > 0.95) == (80, True)
    assert [(c["name"], c["accuracy_difference"]["p"] < 0.01) for c in tested["comparisons"]] == [
        ("risk@2", True),
        ("doctor", True),
    ]
    assert "gain over doctor" in stack.run("test", "risk", "--answers", "doctor").stdout
    assert "trained on" in stack.run("test", "risk", old, status=1).stderr


def test_a_face_model_has_a_report_pictures_of_evidence_and_a_test(stack, faces, tmp_path):
    stack.run("train", "face", *sorted(faces.glob("*/0[12].jpg")), "--name", "pairs")
    stack.run("report", "pairs", "--out", tmp_path / "report.html")
    assert "Eigenface 1" in (tmp_path / "report.html").read_text()
    with stack.client() as client:
        pictures = client.evidence(client.read("pairs", faces / "p01/03.jpg").id).pictures
    assert pictures["resemblance"].startswith("data:image/png;base64,iVBOR")
    [tested] = stack.json("test", "pairs", faces)
    assert (tested["held_out"], tested["notes"]) == (3, ["Left out 6 that were trained on."])
