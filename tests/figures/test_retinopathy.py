import json

import pandas as pd

from overread import File
from tests.samples import encoded
from tests.vessel_samples import angiogram, drawn, through_the_middle, write_fundi


def test_odir_trains_through_the_services_and_the_report_says_how_poorly(shown, embedded, data, tmp_path):
    folder = data / "vessels/odir_dr"
    listed = pd.read_csv(folder / "labels.csv")
    listed = listed[listed.patient.isin(listed.patient.unique()[::2])]
    listed.to_csv(tmp_path / "half.csv", index=False)
    arguments = ("--labels", tmp_path / "half.csv", "--group", "patient", "--ordered", "0,1,2,3,4", "--json")
    arguments += ("--repeats", "1")
    output, _ = embedded.start("train", "vessels", folder, "--name", "odir", *arguments).communicate(timeout=280)
    model = json.loads(output.splitlines()[-1])
    assert shown(model["cases"] / len(listed)) >= 0.95
    assert model["validation"]["scheme"] == "nested 5-fold; grouped by patient"
    assert 0.55 < shown(model["validation"]["auc"]["value"]) < 0.7
    assert shown(model["validation"]["kappa"]["value"]) < 0.4
    [papers] = embedded.json("train", "vessels", "--name", "odir", "--set", "unit=segments")
    assert papers["pipeline"].startswith("segments > PartVotes")
    assert shown(papers["validation"]["auc"]["value"]) > 0.55

    for name in ("odir@1", "odir@2"):
        [reading] = embedded.json("read", name, folder / "0_none/191_left.jpg")
        evidence = embedded.http("GET", f"/v1/readings/{reading['id']}/evidence").json()
        assert len(reading["candidates"]) == 5
        assert evidence["variables"] or evidence["pictures"]
    embedded.run("report", "odir", "--out", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    for words in (
        "tells the classes apart poorly",
        "Separability of each",
        "Structure coeff",
        "Error before and after",
    ):
        assert words in page


def test_an_angiogram_is_unknown_to_a_model_of_fundus_photos(embedded, tmp_path):
    write_fundi(tmp_path / "eyes", classes=2, photos=2)
    embedded.run("train", "vessels", tmp_path / "eyes", "--name", "eyes")
    picture = angiogram(drawn((through_the_middle(30), 12), round_lumen=True))
    with embedded.client() as client:
        reading = client.read("eyes", File("x-ray.png", encoded(picture)))
        case = client.case(reading.case)
    assert reading.unknown
    assert (case.measurements["avr"], bool(case.missing["avr"])) == (None, True)
