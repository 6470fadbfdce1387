from benchmarks.cytology_accuracy import finding, settling


def test_nuclei_are_found_in_unseen_sections_and_smears(shown, data):
    aji, f1 = finding(data, "monuseg")
    assert shown(aji) >= 0.60
    assert shown(f1) >= 0.75
    assert shown(finding(data, "pap_edf")[1]) >= 0.80


def test_snakes_improve_rough_outlines(shown, data):
    rough, settled = settling(data, "monuseg", size=1.18, seeds=1)
    assert 0.78 < shown(rough) < 0.80
    assert shown(settled) >= 0.86


def test_breast_fields_train_through_the_services_and_beat_their_colour(shown, embedded, data, tmp_path):
    folder = data / "cytology/ucsb_breast"
    arguments = ("--labels", folder / "labels.csv", "--group", "batch", "--name", "ucsb")
    [model] = embedded.json("train", "cytology", folder, *arguments)
    baselines = {each["name"]: each["auc"]["value"] for each in model["validation"]["baselines"]}
    assert (model["cases"], model["validation"]["scheme"].endswith("grouped by batch")) == (58, True)
    assert shown(model["validation"]["auc"]["value"]) >= 0.88
    assert 0.7 < shown(baselines["mean colour alone"]) < 0.88
    embedded.run("report", "ucsb", "--out", tmp_path / "report.html")
    assert "What colour alone can do" in (tmp_path / "report.html").read_text()

    eye, face = data / "vessels/odir_dr/0_none/191_left.jpg", next(data.glob("face/london/*/*.jpg"))
    for reading in embedded.json("read", "ucsb", eye, face, status=1):
        assert reading["status"] == "rejected" or reading["unknown"]
