"""The guides work as written. Those for integrators and for DICOM are with the tests of their services."""

import json
import shutil
import zipfile

from overread.cases import File
from overread_cli.commands.demo import write_tables
from overread_cli.stack.rendezvous import LOCAL_KEY
from tests.face_samples import scene, write_video
from tests.health_records import PATIENT, bundle, observation
from tests.pages import run_page
from tests.receivers import receiver
from tests.samples import clinic
from tests.stacks import running_stack


def test_the_readme_leads_from_a_table_to_a_report(embedded, tmp_path):
    clinic(200).rename(columns={"label": "outcome"}).to_csv(tmp_path / "labs.csv", index=False)
    clinic(3, seed=5).drop(columns="label").to_csv(tmp_path / "new-patients.csv", index=False)
    elsewhere = r"^\./run|install|^overread (demo|up|capture|weights)|^docker|^deploy/"  # other tests do these
    printed = run_page("README.md", embedded, tmp_path, without=elsewhere)
    assert "P5-002: " in "".join(printed)
    assert "risk@1" in (tmp_path / "report.html").read_text()


def test_a_first_study(embedded, tmp_path):
    write_tables(tmp_path / "demo")
    run_page(
        "docs/researchers.md", embedded, tmp_path, {"~/.overread": tmp_path, " breast ": " study ", "breast@": "study@"}
    )
    assert len((tmp_path / "readings.csv").read_text().splitlines()) == 11
    with zipfile.ZipFile(tmp_path / "tables.zip") as tables:
        assert "held_out.csv" in tables.namelist()


def test_an_operator_erases_shares_backs_up_and_restores(tmp_path, tmp_path_factory):
    def csv(rows, seed):
        return clinic(rows, seed).to_csv(index=False)

    (tmp_path / "local-cases.csv").write_text(csv(40, seed=3))
    with running_stack(tmp_path_factory.mktemp("operated"), "embedded") as stack, stack.client() as client:
        client.create_cohort("cataract", "table")
        client.add_tables("cataract", File("labs.csv", csv(60, seed=2).encode()))
        client.train("cataract", classifier="logistic", validation="half")
        for patient in ("P-1042", "P-2077", "P-3000"):
            client.read("cataract", {"age": 71, "glucose": 130, "smoker": "yes"}, patient=patient)
        swap = {"$KEY": stack.admin_key, "http://127.0.0.1:8750": stack.url, "P-1042       ": "P-1042 --yes "}
        run_page("docs/privacy.md", stack, tmp_path, swap, without="--case ID")
        assert [each.patient for each in client.readings()] == ["P-3000"]
        [own] = (key for key in stack.http("GET", "/v1/keys").json()["items"] if key["name"] == LOCAL_KEY)
        stack.http("DELETE", f"/v1/keys/{own['id']}")
        assert "has been revoked. Start the services again" in stack.run("models", status=2).stderr
    swap = {
        "20270102-030000.tar": "*.tar",
        "```sh\noverread restore /": f"```sh\nexport OVERREAD_HOME={tmp_path}/other\noverread restore /",
        "/mnt/backups": tmp_path / "backups",
    }
    assert (
        "up to date" in run_page("docs/backup.md", stack, tmp_path, swap, without=r"\| age|--dry-run|^overread up$")[-1]
    )


def test_the_examples_of_commands_capture_fhir_and_audit(faces, tmp_path, tmp_path_factory):
    for name, seed in (("labs-2024.csv", 1), ("labs-2025.xlsx", 2), ("new-patients.xlsx", 3)):
        table = clinic(40, seed).rename(columns={"id": "mrn", "label": "operated"})
        (table.to_csv if name.endswith("csv") else table.to_excel)(tmp_path / name, index=False)
    photos = sorted(shutil.copytree(faces, tmp_path / "photos").glob("*/*"))
    listed = (f"{each.parent.name}/{each.name},{each.parent.name},{each.stem}\n" for each in photos)
    (tmp_path / "cases.csv").write_text("".join(["path,label,site\n", *listed]))
    shutil.copy(photos[0], tmp_path / "left.jpg")
    (tmp_path / "patient.json").write_text(json.dumps(bundle(PATIENT, observation(150))))
    (tmp_path / "token.txt").write_text("a-token")
    write_video(tmp_path / "clip.avi", [scene(0)] * 3)

    cameras = {"clip.mp4": "clip.avi", "capture 0": "capture clip.avi", "rtsp://camera/live": "clip.avi"}
    with running_stack(tmp_path_factory.mktemp("examples"), "embedded") as stack, receiver() as ehr:
        run_page("docs/commands.md", stack, tmp_path, {"retinopathy": "syndromes"}, without="patient.json")
        assert len(list((tmp_path / "evidence").glob("*.json"))) == 1
        [captured] = run_page("docs/capture.md", stack, tmp_path, cameras)
        assert (captured.count("kept frame"), captured.count("sent as case")) == (3, 1)
        swap = {"fhir ehr https://ehr.example.org/fhir --event": f"fhir other {ehr.url} --event"}
        run_page("docs/fhir.md", stack, tmp_path, swap | {"https://ehr.example.org/fhir": ehr.url})
        assert [each["status"] for each in stack.json("read", "cataract", tmp_path / "patient.json")] == ["done"]
        assert run_page("docs/audit.md", stack, tmp_path)[0].count("The trail is intact") == 2
