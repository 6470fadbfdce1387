"""Pin what a release stores: `python -m tests.services.stored.make FOLDER`, with that release installed.

It writes `revisionN.zip`: a home folder made from `tests.samples`, with the API's answers in `answers.json`.
From revision 4 on, the zip also holds a backup from before an erasure, and a model's exported file.
"""

import json
import os
import socket
import sys
import tempfile
import zipfile
from pathlib import Path

from overread.cases import File
from overread_runtime.record.schema import REVISION
from tests import samples
from tests.stacks import running_stack


def fill(stack, client):
    samples.clinic(40).to_csv("labs.csv", index=False)
    samples.clinic(20, seed=1).to_csv("later.csv", index=False)
    stack.run("train", "table", "labs.csv", "--name", "labs", "--classifier", "logistic")
    stack.run("train", "face", samples.write_faces(Path("faces"), people=2, photos=2), "--name", "faces")
    stack.run("test", "labs", "later.csv")
    client.change_case("labs", next(client.cases("labs")).id, excluded=True)
    client.train("labs", classifier="knn")
    row = client.read(
        "labs", {"age": 71, "glucose": 130, "smoker": "yes"}, patient="P-1042", attributes={"ward": "Süd"}
    )
    client.review(row.id, "well", "Repeated after fasting.", join=True)
    client.read("faces", File("visit.jpg", samples.encoded(samples.portrait(1, 9), "JPEG")), patient="P-1042")
    client.read("faces", File("notes.jpg", b"no picture"))
    client.export("labs")
    person = {"username": "ward.admin", "name": "Ward admin", "role": "clinician"}
    stack.http("POST", "/v1/people", json=person).raise_for_status()


def fill_with_custody(stack, client):
    from overread_client.dicom import Dicom, DicomRule
    from tests.dicom_samples import small_volume, stow

    row = {"age": 55, "glucose": 90, "smoker": "no"}
    client.read("labs", row, patient="P-2001", order="A-17", idempotency_key="first")
    client.read("labs", row, patient="P-2002")
    with socket.create_server(("127.0.0.1", 0)) as never_called:
        hook = {"name": "ward", "kind": "webhook", "address": f"http://127.0.0.1:{never_called.getsockname()[1]}/"}
        stack.http("POST", "/v1/destinations", json=hook | {"events": []}).raise_for_status()
    stack.http("POST", "/v1/keys", json={"name": "Lab", "role": "integration", "models": ["labs"]}).raise_for_status()
    columns = {"age": {"from": "age"}, "glucose": {"loinc": ["2345-7"], "unit": "mg/dL"}}
    stack.http("PUT", "/v1/models/labs/mapping", json={"columns": columns}).raise_for_status()
    Dicom(client).set_rule(DicomRule(name="photos", model="faces", match={"Modality": "XC"}))
    stow(stack, *small_volume(2)).raise_for_status()
    stack.run("export", "labs", "--out", stack.path / "labs.model")
    stack.run("import", stack.path / "labs.model", "--name", "theirs")
    stack.run("retention", "--readings", "365000")
    # Through stdout, so that the record remembers no folder of this machine.
    with (stack.path / "backup.tar").open("w") as backup, stack.start("backup", "-", stdout=backup) as taking:
        assert taking.wait() == 0
    stack.run("erase", "P-2002", "--yes")


def answers(stack, client, with_custody):
    paths = ["cohorts", "models", "readings", "jobs", "people", "models/labs/versions", "models/labs/inputs"]
    paths += [f"cohorts/{name}/cases" for name in ("labs", "faces")]
    paths += [f"readings/{reading.id}/reviews" for reading in client.readings()]
    paths += ["erasures", "retention", "destinations", "models/labs/mapping"] if with_custody else []
    return {path: stack.http("GET", f"/v1/{path}").raise_for_status().json() for path in paths}


def main(folder):
    with_custody = int(REVISION) > 3
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # so that the sources are relative paths
        (home := Path(scratch) / "home").mkdir()
        with running_stack(home, "embedded") as stack, stack.client() as client:
            fill(stack, client)
            if with_custody:
                fill_with_custody(stack, client)
            (home / "answers.json").write_text(json.dumps(answers(stack, client, with_custody)))
        with zipfile.ZipFile(folder / f"revision{REVISION}.zip", "x", zipfile.ZIP_LZMA) as archive:
            for path in sorted(home.rglob("*")):
                if path.is_file() and path.suffix not in (".log", ".lock", ".sqlite-shm"):
                    archive.write(path, path.relative_to(home))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
