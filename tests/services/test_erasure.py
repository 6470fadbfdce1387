import os
import secrets
import struct
import time

import pytest
from minio.versioningconfig import VersioningConfig

from overread.cases import File
from overread_client import GatewayError
from overread_gateway.erasure import strays
from overread_runtime.backends import Backends
from tests.dicom_samples import small_volume, stow
from tests.samples import clinic, encoded, portrait
from tests.traces import bucket_of, traces

PATIENT, GLUCOSE, NOTE = "QZ-77141", 171.318237, "said by a relative, xq9"


def versioned(stack, state):
    if "OVERREAD_S3_URL" in stack.env:
        minio, bucket = bucket_of(stack)
        minio.set_bucket_versioning(bucket_name=bucket, config=VersioningConfig(state))


@pytest.mark.filterwarnings("ignore:::pydicom")
def test_after_an_erasure_no_byte_of_the_patient_is_left(trained, client, tmp_path):
    versioned(trained, "Enabled")
    table = clinic(40, seed=7)
    table.loc[1, ["id", "glucose"]] = PATIENT, GLUCOSE
    client.create_cohort("forgetful", "table")
    client.add_tables("forgetful", File("labs.csv", table.to_csv(index=False).encode()))
    client.train("forgetful", classifier="knn")
    client.export("forgetful")
    row = {"age": int(table.age[1]), "glucose": GLUCOSE, "smoker": table.smoker[1]}
    own = client.read("forgetful", row, patient=PATIENT, order=f"order of {PATIENT}")
    client.review(own.id, "ill", NOTE, join=True)
    client.read("forgetful", row, source=PATIENT)
    other = client.read("forgetful", row | {"glucose": 171}, patient=f"{PATIENT[:-1]}2")
    assert other.neighbours[0].source == PATIENT
    photo = encoded(portrait(1, 77), "JPEG")
    for about in ({"patient": PATIENT}, {}):
        client.read("faces", File("ward.jpg", photo), **about)
    stow(trained, *small_volume(2, PatientID=PATIENT, PatientName=NOTE[-3:] * 5)).raise_for_status()
    (outbox := trained.path / "outbox" / "kiosk").mkdir(parents=True)
    (outbox / "visit.new").write_text(f'{{"visit":"a","patient":"{PATIENT}","photos":["/9j/4A')
    needles = (PATIENT, NOTE, NOTE[-3:] * 5, str(GLUCOSE), struct.pack("<d", GLUCOSE), photo[2000:2100])
    assert all(traces(trained, needle) for needle in needles)

    preview = client.custody.preview(PATIENT)
    assert (preview.counts["cases"], preview.counts["readings"], preview.counts["outbox"]) == (7, 4, 1)
    assert [(each.model, each.retrain) for each in preview.models] == [("forgetful@1", True)]
    assert client.reading(own.id).patient == PATIENT

    [erasure] = trained.json("erase", PATIENT, "--yes")
    assert (erasure["status"], erasure["counts"]) == ("done", preview.counts)
    assert traces(trained, *needles) == set()
    versioned(trained, "Suspended")

    assert client.reading(other.id).neighbours == other.neighbours[1:]
    assert [(each.withdrawn, each.live, each.cases) for each in client.versions("forgetful")] == [
        (True, False, 40),
        (False, True, 39),
    ]
    assert client.read("forgetful", row | {"glucose": 171}).model == "forgetful@2"
    for use in (
        lambda: client.read("forgetful@1", row),
        lambda: client.report("forgetful@1"),
        lambda: client.make_live("forgetful", 1),
    ):
        with pytest.raises(GatewayError, match="withdrawn") as refusal:
            use()
        assert refusal.value.status == 409
    assert trained.http("POST", "/v1/erasures", json={"patient": PATIENT}).status_code == 404


def test_an_erasure_takes_only_whom_it_names(embedded):
    with embedded.client() as client:
        client.create_cohort("namesakes", "table")

        def add(cells=None, **about):
            return client.add_case("namesakes", {"age": 60} | (cells or {}), label="a", **about).id

        theirs = {add(patient="W-17"), add(source="W-17"), add({"MRN": "W-17"})}
        similar = {
            add(patient="w-17"),
            add(patient="ward/W-17"),
            add(source="W-17.csv"),
            add(source="W-17", patient="X"),
        }
        strangers = [add(patient="W-170"), add(patient="W_17"), add(source="170017")]
        preview = client.custody.preview("W-17")
        assert ({each.id for each in preview.cases}, {each.id for each in preview.similar}) == (theirs, similar)
        assert not client.custody.preview("W%").counts
        assert not client.custody.preview("170017").counts  # a row's number names nobody
        assert [each.id for each in client.custody.preview(cases=strangers[:1]).cases] == strangers[:1]
        for body, status in (({}, 422), ({"patient": " "}, 422), ({"patient": "W-17", "cases": ["0" * 32]}, 404)):
            assert embedded.http("POST", "/v1/erasures", json=body).status_code == status
        assert "Give --yes" in embedded.run("erase", "W-17", status=2).stderr
        assert client.cohort("namesakes").cases == 10


def test_a_file_that_a_killed_worker_left_goes_with_the_next_erasure(embedded):
    def stray(age_s):
        (path := embedded.path / "artifacts" / "00" / f"00{secrets.token_hex(15)}").parent.mkdir(exist_ok=True)
        path.write_bytes(b"pixels")
        os.utime(path, (time.time() - age_s,) * 2)
        return path

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OVERREAD_HOME", str(embedded.path))
        patch.setattr(strays, "GRACE_S", 0.5)
        owned = set((embedded.path / "artifacts").glob("*/*"))
        old, new, earlier_records = stray(1), stray(-5), stray(10**6)
        backends = Backends()
        (mark := embedded.path / "erasures" / "in" / "installation-other").touch()
        assert "another installation" in strays.collect(backends, time.time())[0]
        assert old.exists()
        mark.unlink()
        assert "1 new files" in strays.collect(backends, time.time() + 10)[0]
        backends.record.close()
    assert set((embedded.path / "artifacts").glob("*/*")) == owned | {new, earlier_records}
    new.unlink()
    earlier_records.unlink()


def test_a_dry_run_shows_the_copies_of_a_row_that_names_no_patient(client):
    first = client.read("labs", {"age": 44.25, "glucose": 133.125, "smoker": "no"})
    copy = client.read_again("labs", first.case)
    preview = client.custody.preview(None, [first.case])
    assert [[each.id for each in some] for some in (preview.cases, preview.similar)] == [[first.case], [copy.case]]
