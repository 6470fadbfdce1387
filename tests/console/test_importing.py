import shutil


def test_a_refused_case_costs_its_batch_nothing(console, faces, tmp_path):
    folder = shutil.copytree(faces, tmp_path / "batched")
    files = sorted(file.relative_to(folder) for file in folder.glob("*/*"))
    rows = [f"{file},{file.parent},{'P' * (2000 if number == 4 else 1)}{number}" for number, file in enumerate(files)]
    (folder / "labels.csv").write_text("\n".join(["path,label,patient", *rows]))
    console.open("/cohorts")
    console.choose(folder)
    console.sort_as("face")
    console.click("Import only")
    console.sees("Added 8 cases")
    console.sees(str(files[4]))
    assert console.stack.http("GET", "/v1/cohorts/batched").json()["labels"] == {"p01": 3, "p02": 2, "p03": 3}
