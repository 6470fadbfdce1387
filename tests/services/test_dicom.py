"""Series in and results out, through the real services, with Orthanc and dcmtk as peers."""

import shutil
import socket
import sqlite3
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from copy import deepcopy
from xml.etree import ElementTree

import nibabel as nib
import numpy as np
import pytest
import trustme
from PIL import Image
from pydicom import dcmread, uid
from pynetdicom import AE

from overread.results import NOTICE
from overread_client.dicom import Dicom, DicomCaller, DicomRule
from tests.brain_samples import opened
from tests.dicom_samples import STOW, encoded, multipart, photo, saved, slices, small_volume, stow
from tests.pacs import errors_in, free_port, orthanc, program, tool
from tests.pages import run_page
from tests.stacks import until
from tests.vessel_samples import fundus, write_fundi

pytestmark = pytest.mark.filterwarnings("ignore:::pydicom")

T1 = DicomRule(name="t1", model="atrophy", match={"Modality": "MR", "SeriesDescription": "*t1*"})
FUNDUS = DicomRule(name="fundus", model="retinopathy", match={"Modality": "OP"})


class Site:
    """A stack, as the admin of its DICOM sees it."""

    def __init__(self, stack, client):
        self.stack, self.client, self.dicom = stack, client, Dicom(client)

    @property
    def port(self):
        return int(self.dicom.setup().listening.rpartition(":")[2])

    def store(self, folder, datasets, *options):
        tool(
            "storescu",
            "-R",
            "-aet",
            "PACS",
            "-aec",
            "OVERREAD",
            *options,
            "127.0.0.1",
            self.port,
            *saved(folder, datasets),
        )

    def series(self, of):
        asked = {"series_uid": of.SeriesInstanceUID, "patient": of.PatientID}
        [found] = self.stack.http("GET", "/v1/series", params=asked).json()["items"]
        return found

    def settled(self, of):
        """Once it has been routed and read."""

        def look():
            found = self.series(of)
            return (
                "receiving" not in found["state"] and all(r["state"] != "waiting" for r in found["readings"]) and found
            )

        return until(look, 200)

    def deliveries(self, name):
        return self.stack.http("GET", f"/v1/destinations/{name}/deliveries").json()["items"]


@contextmanager
def set_up(stack, *rules):
    with stack.client() as client:
        site = Site(stack, client)
        site.dicom.allow(DicomCaller(ae_title="PACS"))
        for rule in rules:
            site.dicom.set_rule(rule)
        try:
            yield site
        finally:
            for each in (setup := site.dicom.setup()).callers:
                site.dicom.disallow(each.ae_title)
            for each in site.dicom.series(["receiving", "incomplete", "rejected", "unmatched"]):
                stack.http("POST", f"/v1/series/{each.id}/dismissal")
            for each in setup.rules:
                site.dicom.remove_rule(each.name)
            stack.http("DELETE", "/v1/destinations/pacs")


@pytest.fixture(scope="module")
def scans(data):
    return sorted((data / "brain/ixi_t1_2mm/t1").iterdir())[:4]


@pytest.fixture(scope="module")
def with_models(embedded, scans, tmp_path_factory):
    """The classes mean nothing."""
    folder = tmp_path_factory.mktemp("cohorts")
    for number, scan in enumerate(scans):
        (its := folder / "brains" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        shutil.copy(scan, its)
    quick = ("--classifier", "lda", "--set", "input=grey", "--set", "smoothing=8", "--set", "components=1")
    with embedded.start("train", "brain", folder / "brains", "--name", "atrophy", *quick) as brains:
        eyes = write_fundi(folder / "eyes", photos=2)
        (eyes / "grade1").rename(eyes / "βαρύ")
        embedded.run("train", "vessels", eyes, "--name", "retinopathy", "--classifier", "lda")
        assert (brains.communicate(timeout=280)[1], brains.returncode)[1] == 0
    return embedded


@pytest.fixture
def site(with_models):
    with set_up(with_models, T1, FUNDUS) as site:
        yield site


def labels_on(source, segmentation):
    """Each source image's pixels, numbered by the segment that names that image and covers them."""
    labels = {each.SOPInstanceUID: np.zeros((each.Rows, each.Columns), int) for each in source}
    for frame, inside in zip(segmentation.PerFrameFunctionalGroupsSequence, segmentation.pixel_array, strict=True):
        shown = frame.DerivationImageSequence[0].SourceImageSequence[0]
        assert shown.ReferencedSOPClassUID == source[0].SOPClassUID
        labels[shown.ReferencedSOPInstanceUID][inside > 0] = frame.SegmentIdentificationSequence[
            0
        ].ReferencedSegmentNumber
    return np.stack(list(labels.values()))


def picture_of(site, reading, name):
    return site.client.artifact(next(a.id for a in site.client.case(reading.case).artifacts if a.name == name))


def test_a_t1_and_a_fundus_photo_from_orthanc_get_valid_results_in_their_studies(site, scans, tmp_path):
    scan = nib.as_closest_canonical(nib.load(scans[0]))
    about = {"AccessionNumber": "A-77", "PatientAge": "42", "PatientSex": "F", "StudyDate": "20260102"}
    about |= {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Å^P-7007"}
    head = slices(scan.get_fdata().astype("i2"), scan.affine, SeriesDescription="Sag T1", **about)
    eye = photo(fundus(1), ImageLaterality="L", **about)
    known = {"DicomModalities": {"overread": ["OVERREAD", "127.0.0.1", site.port]}, "DicomAssociationCloseDelay": 1}
    known["DicomWeb"] = {"Servers": {"overread": {"Url": f"{site.stack.url}/v1/dicomweb/"}}}
    with orthanc(tmp_path / "orthanc", **known) as pacs:
        site.dicom.allow(DicomCaller(ae_title="ORTHANC", hosts=["127.0.0.1"]))
        site.stack.run("destinations", "add", "dicom", "pacs", pacs.address)
        tool("storescu", "-R", "-aec", "ORTHANC", "127.0.0.1", pacs.port, *saved(tmp_path / "sent", [*head, eye]))
        pacs.call("POST", "/modalities/overread/store", [pacs.study(head[0].StudyInstanceUID)])
        key = {"Authorization": f"Bearer {site.stack.key('integration')}"}
        by_stow = {"Resources": [pacs.study(eye.StudyInstanceUID)], "HttpHeaders": key}
        pacs.call("POST", "/dicom-web/servers/overread/stow", by_stow)
        until(lambda: [each["status"] for each in site.deliveries("pacs")] == ["delivered"] * 2, 240)

        # The PACS forwards the whole study, results and all, and one delivery is made again.
        pacs.call("POST", "/modalities/overread/store", [pacs.study(eye.StudyInstanceUID)])
        of_eye = next(d for d in site.deliveries("pacs") if d["reading"] == site.settled(eye)["readings"][0]["id"])
        site.stack.http("POST", "/v1/destinations/pacs/retry", params={"delivery": of_eye["id"]})
        until(lambda: sorted((d["status"], d["attempts"]) for d in site.deliveries("pacs"))[-1] == ("delivered", 2))
        filed = [pacs.results(each.StudyInstanceUID, tmp_path / "results") for each in (head[0], eye)]
    assert len([each for each in site.dicom.series() if each.study_uid == eye.StudyInstanceUID]) == 1

    readings = []
    for source, found in zip((head[0], eye), filed, strict=True):
        [read] = site.series(source)["readings"]
        readings.append(reading := site.client.reading(read["id"]))
        assert (reading.state, reading.patient, reading.order) == ("answered", "P-7007", "A-77")
        assert {modality: list(map(errors_in, paths)) for modality, paths in found.items()} == {
            "SR": [[]], "SEG": [[]], "OT": [[]]
        }  # fmt: skip
        assert {
            (str(each.PatientName), each.AccessionNumber) for [path] in found.values() if (each := dcmread(path))
        } == {("Å^P-7007", "A-77")}
        report, first = tool("dsrdump", "+Pl", "+Pt", "+U8", found["SR"][0]), reading.candidates[0]
        assert all(each in report for each in ("TID 1500", f"{first.label} {first.probability:.1%}", NOTICE))
    stated = {"age": 42, "sex": "F", "date": "2026-01-02"}
    assert [each.attributes for each in readings] == [stated, stated | {"eye": "left"}]

    tissues = nib.as_closest_canonical(opened(picture_of(site, readings[0], "tissues.nii.gz")))
    labels = labels_on(head, dcmread(filed[0]["SEG"][0]))
    assert np.array_equal(labels, tissues.get_fdata())
    fluid, grey, white = (scan.get_fdata()[labels == number].mean() for number in (1, 2, 3))
    assert 1.5 * fluid < grey < 0.85 * white
    (mask := tmp_path / "mask.png").write_bytes(picture_of(site, readings[1], "arteries_veins.png"))
    red, _, blue = np.moveaxis(np.asarray(Image.open(mask)) // 255, 2, 0)
    assert np.array_equal(labels_on([eye], dcmread(filed[1]["SEG"][0]))[0], red + 2 * blue)
    assert "P-7007" not in site.stack.log.read_text()


def test_unknown_and_rejected_are_plain_in_results_that_are_the_same_each_time(site, data, tmp_path):
    blank, run = (
        photo(np.zeros((200, 200, 3), "u1"), StudyTime="25:00"),
        dcmread(data / "standards/dicom/xa-multiframe.dcm"),
    )
    site.dicom.set_rule(FUNDUS.model_copy(update={"match": {"Modality": "OP|XA"}}))
    site.store(tmp_path, [blank, run], "-xy")
    for source, word, kinds in ((blank, "NOT READ", 2), (run, "UNKNOWN", 3)):
        reading = site.client.reading(site.settled(source)["readings"][0]["id"])
        files = site.dicom.results(reading.id)
        assert (len(files), files == site.dicom.results(reading.id)) == (kinds, True)
        for name, content in files.items():
            (path := tmp_path / name).write_bytes(content)
            assert (errors_in(path), dcmread(path).SeriesDescription.startswith(word)) == ([], True)
        report = tool("dsrdump", "+Pl", tmp_path / "report.dcm")
        assert f'"Conclusion")="{word}.' in report
        assert (reading.reason or reading.problem.detail) in report
        assert "Probability" not in report
    shown = dcmread(tmp_path / "segmentation.dcm").PerFrameFunctionalGroupsSequence[0].DerivationImageSequence[0]
    assert shown.SourceImageSequence[0].ReferencedFrameNumber == site.client.case(reading.case).measurements["frame"]

    site.client.review(reading.id, None)
    assert site.stack.http("GET", f"/v1/readings/{reading.id}/dicom").status_code == 409
    site.stack.http(
        "POST", "/v1/destinations", json={"name": "pacs", "kind": "dicom", "address": f"PACS@127.0.0.1:{free_port()}"}
    )
    site.stack.http("POST", "/v1/destinations/pacs/deliveries", json={"reading": reading.id})
    until(lambda: [each["status"] for each in site.deliveries("pacs")] == ["skipped"])


def test_a_volume_is_read_once_it_is_whole_and_strays_do_no_harm(site, tmp_path):
    volume, other = small_volume(), small_volume(SeriesDescription="t2")
    same_series = {name: volume[0][name].value for name in ("StudyInstanceUID", "SeriesInstanceUID")}
    localiser = small_volume(2, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], **same_series)
    strangers = small_volume(PatientID="P-2001", **same_series)[4:6]
    only_localiser = small_volume(3, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    site.store(tmp_path, [*volume[:4], *strangers, *other, *only_localiser, *volume[6:10]])
    told = [site.settled(each[0]) for each in (volume, strangers, other, only_localiser)]
    assert [(each["state"], each["readings"]) for each in told] == [
        ("incomplete", []), ("incomplete", []), ("unmatched", []), ("rejected", [])
    ]  # fmt: skip
    causes = (
        "2 of its slices are missing",
        "numbers start at 5",
        'SeriesDescription=*t1*, and it is "t2"',
        "localiser",
    )
    assert [cause in each["reason"] for cause, each in zip(causes, told, strict=True)] == [True] * 4

    stow(site.stack, *volume[4:6])
    [first] = site.settled(volume[0])["readings"]
    site.store(tmp_path, [*localiser, *volume[:10]])
    assert site.settled(volume[0])["readings"] == [first]
    site.store(tmp_path, volume[10:])
    withdrawn, last = site.settled(volume[0])["readings"]
    assert (withdrawn["id"], withdrawn["state"], last["state"]) == (first["id"], "dismissed", "rejected")
    reports = []
    for each in (withdrawn, last):
        (path := tmp_path / "report").write_bytes(site.dicom.results(each["id"])["report.dcm"])
        reports.append(dcmread(path))
    [evidence], [replaced] = (
        reports[1].CurrentRequestedProcedureEvidenceSequence,
        reports[1].PredecessorDocumentsSequence,
    )
    read = [each.ReferencedSOPInstanceUID for each in evidence.ReferencedSeriesSequence[0].ReferencedSOPSequence]
    assert (read, errors_in(path)) == ([each.SOPInstanceUID for each in volume], [])
    assert replaced.ReferencedSeriesSequence[0].SeriesInstanceUID == reports[0].SeriesInstanceUID

    site.dicom.set_rule(T1.model_copy(update={"name": "t2", "match": {"SeriesDescription": "t2"}}))
    assert len(site.dicom.route(told[2]["id"]).readings) == 1

    with closing(sqlite3.connect(site.stack.path / "record.sqlite", 30, isolation_level=None)) as db:  # a day later
        db.execute("UPDATE series SET due = 0 WHERE id = ?", [told[0]["id"]])
        held = "SELECT count(*) FROM artifacts JOIN series USING (case_id) WHERE series.id = ?"
        until(lambda: db.execute(held, [told[0]["id"]]).fetchone() == (0,))
    site.store(tmp_path, volume[:11])
    now = site.settled(volume[0])
    assert (now["readings"], "too long ago" in now["reason"]) == ([withdrawn, last], True)


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA(key_type=trustme.KeyType.RSA)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issued = authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)
    issued.private_key_pem.write_to_path(folder / "key.pem")
    issued.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    return folder


def test_a_second_gateway_takes_only_tls_and_its_death_loses_nothing(site, certificates, tmp_path):
    ca, cert, key = (certificates / f"{name}.pem" for name in ("ca", "cert", "key"))
    [first], port = site.stack.processes("overread_gateway"), free_port()
    env = first.info["environ"] | {"OVERREAD_DICOM_ADDRESS": f"127.0.0.1:{port}", "OVERREAD_DICOM_TLS_CA": str(ca)}
    env |= {"OVERREAD_DICOM_TLS_CERT": str(cert), "OVERREAD_DICOM_TLS_KEY": str(key)}
    volume, echo = small_volume(), ("echoscu", "-aet", "PACS", "-aec", "OVERREAD", "127.0.0.1", port)
    command = [sys.executable, "-m", "overread_gateway", "--port", "0"]
    with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as second:
        try:
            with until(lambda: connection(port)):  # a peer that says nothing holds up no other
                tool(*echo, "+tls", key, cert, "+cf", ca)
            tool(*echo, succeeds=False)
            tool(*echo, "+tla", "+cf", ca, succeeds=False)
            (tls := ssl.create_default_context(cafile=ca)).load_cert_chain(cert, key)
            (sender := AE("PACS")).add_requested_context(uid.MRImageStorage, uid.ExplicitVRLittleEndian)
            association = sender.associate("127.0.0.1", port, ae_title="OVERREAD", tls_args=(tls, "127.0.0.1"))
            held = association.dul.socket.socket
            assert [association.send_c_store(each).Status for each in volume[:8]] == [0] * 8
        finally:
            second.kill()
    association.join(30)
    held.close()
    cut = site.dicom.route(site.series(volume[0])["id"])
    assert (cut.instances, cut.state, "broke off" in cut.reason, cut.readings) == (8, "incomplete", True, [])
    site.store(tmp_path, volume[8:], "--abort")
    assert "broke off" in site.settled(volume[0])["reason"]
    with closing(sqlite3.connect(site.stack.path / "record.sqlite", 30, isolation_level=None)) as db:
        db.execute("UPDATE series SET model = 'other' WHERE id = ?", [cut.id])  # as if two models wanted it
    of_other = site.stack.key("clinician", models=["other"])
    site.stack.http("POST", f"/v1/series/{cut.id}/routing", of_other, json={"as_it_is": True})
    assert site.series(volume[0])["readings"] == []
    assert len(site.dicom.route(cut.id, as_it_is=True).readings) == 1


def connection(port):
    with suppress(ConnectionRefusedError):
        return socket.create_connection(("127.0.0.1", port))


def test_results_wait_for_a_pacs_that_is_down_and_reach_it_over_tls(site, certificates, tmp_path):
    ca, cert, key = (certificates / f"{name}.pem" for name in ("ca", "cert", "key"))
    port, options = free_port(), {"ca": ca.read_text(), "objects": "report, summary", "callers": "PACS"}
    new = {"name": "pacs", "kind": "dicom", "address": f"STORESCP@127.0.0.1:{port}", "options": options}
    assert site.stack.http("POST", "/v1/destinations", json=new | {"address": "127.0.0.1:104"}).status_code == 422
    site.stack.http("POST", "/v1/destinations", json=new).raise_for_status()
    site.store(tmp_path / "sent", [photo(np.zeros((200, 200, 3), "u1"))])
    stow(site.stack, photo(np.zeros((200, 200, 3), "u1")))
    until(lambda: any("No association" in (each["problem"] or "") for each in site.deliveries("pacs")))
    (got := tmp_path / "got").mkdir()
    with subprocess.Popen([program("storescp"), "+tls", key, cert, "-ic", "-od", got, str(port)]) as server:
        try:
            until(lambda: sorted(each["status"] for each in site.deliveries("pacs")) == ["delivered", "skipped"])
        finally:
            server.kill()
    assert sorted(dcmread(path).Modality for path in got.iterdir()) == ["OT", "SR"]


def test_only_named_callers_are_heard_and_with_none_the_port_is_closed(embedded):
    with set_up(embedded) as site:
        port = site.port
        site.dicom.allow(DicomCaller(ae_title="WARD 7/B", hosts=["127.0.0.2/32"]))

        def echo(calling, called="OVERREAD", succeeds=False):
            return tool("echoscu", "-aet", calling, "-aec", called, "127.0.0.1", port, succeeds=succeeds)

        with connection(port) as stranger:  # who announces a request of 4 GiB
            stranger.sendall(b"\x01\x00\xff\xff\xff\xff")
            stranger.settimeout(8)
            assert stranger.recv(100) == b""
        echo("PACS", succeeds=True)
        assert "Calling AE Title Not Recognized" in echo("OTHER")
        assert "Calling AE Title Not Recognized" in echo("WARD 7/B")
        assert "Called AE Title Not Recognized" in echo("PACS", "OTHER")
    assert connection(port) is None
    assert embedded.http("GET", "/v1/dicom").json()["listening"] is None


def test_stow_tells_what_became_of_each_part(embedded):
    good, cut, nameless, swelling = small_volume(4)
    del nameless.SeriesInstanceUID
    swelling.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    with set_up(embedded) as site:
        answer = stow(embedded, good, encoded(cut)[:-10], nameless, swelling, b"a note")
        failed, [stored] = (answer.json()[tag]["Value"] for tag in ("00081198", "00081199"))
        assert (answer.status_code, stored["00081155"]["Value"]) == (202, [good.SOPInstanceUID])
        assert [each["00081197"]["Value"][0] for each in failed] == [0xC000, 0xA900, 0xC122, 0xC000]
        assert stow(embedded, good, path="studies/2.25.1").status_code == 409
        as_xml = stow(
            embedded, good, path=f"studies/{good.StudyInstanceUID}", headers={"Accept": "application/dicom+xml"}
        )
        assert good.SOPInstanceUID in ElementTree.fromstring(as_xml.text).itertext()
        bodies = (b"A preamble\r\n" + multipart(good), multipart(good)[:-40], b"", b"--between--\r\n", b"x" * 10**5)
        sent = (embedded.http("POST", "/v1/dicomweb/studies", headers=STOW, content=body) for body in bodies)
        assert [each.status_code for each in sent] == [200, 400, 400, 400, 400]
        assert embedded.http("POST", "/v1/dicomweb/studies", files={"file": encoded(good)}).status_code == 415
        alone = {"Content-Type": "application/dicom"}
        assert embedded.http("POST", "/v1/dicomweb/studies", headers=alone, content=encoded(good)).status_code == 200
        assert site.settled(good)["instances"] == 1


def test_parallel_senders_make_one_series_with_one_reading_a_photo(trained, faces):
    """On both databases. A limited key sets off only its own models' rules, and sees only their series."""
    portrait = Image.open(next(faces.glob("*/*"))).convert("RGB")
    first = photo(portrait, Modality="XC", SOPClassUID=uid.VLPhotographicImageStorage, PatientID="P-3003")
    (second := deepcopy(first)).SOPInstanceUID = uid.generate_uid()
    with set_up(trained, DicomRule(name="portraits", model="faces", match={"Modality": "XC"})) as site:
        with ThreadPoolExecutor(6) as senders:
            assert {each.status_code for each in senders.map(lambda one: stow(trained, one), [first, second] * 3)} == {
                200
            }
        series = site.settled(first)
        assert (series["instances"], [each["state"] for each in series["readings"]]) == (2, ["answered"] * 2)
        assert set(site.dicom.results(series["readings"][0]["id"])) == {"report.dcm", "summary.dcm"}

        ours, theirs = (trained.key("integration", models=[name]) for name in ("faces", "labs"))
        stow(trained, other := photo(portrait, Modality="XC", PatientID="P-3003"), key=theirs)
        assert site.settled(other)["state"] == "unmatched"
        seen = (trained.http("GET", "/v1/series?patient=P-3003", key).json()["items"] for key in (ours, theirs))
        assert [[each["state"] for each in found] for found in seen] == [["routed"], ["unmatched"]]
        assert trained.http("GET", f"/v1/series/{series['id']}", theirs).status_code == 403
        for_rows = {"name": "labs", "model": "labs", "match": {"Modality": "XC"}}
        assert "reads rows" in trained.http("POST", "/v1/dicom/rules", json=for_rows).json()["detail"]
        trained.http("POST", "/v1/erasures", json={"patient": "P-3003"}, headers={"Prefer": "wait=50"})
        assert list(site.dicom.series(patient="P-3003")) == []
        assert trained.http("GET", f"/v1/series/{series['id']}").status_code == 404


def test_the_commands_of_the_guide_work(with_models, tmp_path):
    (tmp_path / "fundus.dcm").write_bytes(encoded(eye := photo(fundus(2))))
    with set_up(with_models) as site, orthanc(tmp_path / "orthanc") as pacs:
        swap = {"11112": site.port, "ORTHANC@127.0.0.1:4242": pacs.address, "http://127.0.0.1:8750": with_models.url}
        run_page("docs/dicom.md", with_models, tmp_path, swap, 280)
        until(lambda: [each["status"] for each in site.deliveries("pacs")] == ["delivered"])
        assert set(pacs.results(eye.StudyInstanceUID, tmp_path / "filed")) == {"SR", "SEG", "OT"}
    assert dcmread(tmp_path / "results/report.dcm").StudyInstanceUID == eye.StudyInstanceUID
