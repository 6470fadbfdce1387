import json
import queue
import time
from datetime import UTC, datetime, timedelta

import grpc
import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from overread import File
from overread_capture.outbox import Outbox
from overread_capture.parcels import Parcel
from overread_client import Client
from overread_runtime.kiosks import as_json
from overread_runtime.stubs import capture_pb2 as pb
from overread_runtime.stubs.capture_pb2_grpc import CaptureStub
from tests.face_samples import from_a_phone, jpeg, scene
from tests.samples import portrait

FACE = jpeg(scene(2))


def watch(clinic, role, *requests):
    """By kind, all that the service says to these requests."""
    with grpc.insecure_channel(clinic.capture_address) as channel:
        metadata = [("authorization", f"Bearer {clinic.keys.get(role)}")]
        said = CaptureStub(channel).Watch(iter(requests), metadata=metadata, timeout=60, wait_for_ready=True)
        found = {kind: [] for kind in ("answer", "kept", "ended", "delivered", "problem")}
        for [(kind, message)] in (as_json(response).items() for response in said):
            found[kind].append(message)
    return found


def begin(**fields):
    return pb.Request(begin=pb.Begin(**{"consent": True, **fields}))


def frames(*images):
    return [pb.Request(frame=pb.Frame(number=number, image=image)) for number, image in enumerate(images)]


def test_a_stream_needs_a_key(clinic):
    with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
        watch(clinic, None, *frames(FACE))


def test_a_clinician_gets_the_reading_and_a_kiosk_only_a_receipt(clinic):
    seen, receipt = (
        watch(clinic, role, begin(model="kiosk", patient=f"P-{role}"), *frames(FACE))["delivered"][0]["reading"]
        for role in ("clinician", "kiosk")
    )
    assert (seen["status"], seen["candidates"][0]["label"], seen["patient"]) == ("done", "p02", "P-clinician")
    assert (receipt["candidates"], receipt["neighbours"], receipt["similarity"]) == ([], [], None)
    with clinic.client() as client:
        [stored] = client.readings(patient="P-kiosk")
        assert (client.wait_for(stored).candidates[0].label, stored.attributes) == ("p02", {"consent": "given"})


@pytest.mark.parametrize(
    ("role", "request_", "status"),
    [
        ("kiosk", begin(model="kiosk", consent=False), 422),
        ("kiosk", begin(model="nothing"), 404),
        ("kiosk", begin(model="kiosk@9"), 404),
        ("kiosk", begin(cohort="kiosk", label="a"), 403),
        ("kiosk", pb.Request(force=pb.Force()), 403),
        ("clinician", begin(cohort="nothing", label="a"), 404),
        ("limited", begin(model="kiosk@1"), 403),
        ("limited", begin(cohort="kiosk", label="a"), 403),
    ],
)
def test_a_refused_request_keeps_nothing_and_the_stream_goes_on(clinic, role, request_, status):
    said = watch(clinic, role, request_, *frames(FACE))
    assert ([each["status"] for each in said["problem"]], said["answer"][0]["advice"], said["kept"]) == (
        [status],
        "GOOD",
        [],
    )


def test_a_frame_that_is_no_image_is_answered_too(clinic):
    said = watch(clinic, "kiosk", *frames(b"no image"))
    assert (said["answer"][0]["advice"], said["problem"][0]["title"]) == ("UNREADABLE", "Wrong kind of file")


def test_a_flood_is_dropped_the_newest_frame_is_judged_and_only_the_kept_one_is_stored(clinic):
    with clinic.client() as client:
        client.create_cohort("captured", "face")
        images = [FACE + bytes([number]) for number in range(200)]
        said = watch(clinic, "clinician", begin(cohort="captured", label="a", settle_s=99), *frames(*images))
        [case] = client.cases("captured")
    advice = [answer["advice"] for answer in said["answer"]]
    assert [answer["frame"] for answer in said["answer"]] == list(range(200))
    assert (advice.count("DROPPED") > 20, advice[-1]) == (True, "GOOD")
    assert (said["delivered"][0]["case"]["id"], case.label) == (case.id, "a")
    files = [path for path in clinic.path.rglob("*") if path.is_file() and path.stat().st_size == len(images[0])]
    assert [path.read_bytes() for path in files] == [images[said["kept"][0]["frame"]]]
    assert list(clinic.path.glob("outbox/*/*")) == []


def socket_to(clinic, key):
    url = clinic.url.replace("http", "ws") + "/v1/capture"
    return connect(url, subprotocols=["overread.capture.v1", f"bearer.{key}"], proxy=None)


def test_a_browser_captures_through_the_gateway_until_its_key_is_revoked(clinic):
    with pytest.raises(InvalidStatus, match="403"), socket_to(clinic, "wrong"):
        pass
    with socket_to(clinic, clinic.key("clinician")) as socket:
        socket.send('{"begin": {"patint": "P-2"}}')
        assert "patint" in json.loads(socket.recv(30))["problem"]["detail"]
        socket.send(json.dumps({"begin": {"model": "kiosk", "patient": "P-2", "consent": True, "settle_s": 0}}))
        socket.send(FACE)
        answer, kept, ended, delivered = (json.loads(socket.recv(30)) for _ in range(4))
        assert (answer["answer"]["advice"], kept["kept"]["frame"], ended["ended"]["reason"]) == ("GOOD", 0, "COMPLETE")
        assert delivered["delivered"]["reading"]["candidates"][0]["label"] == "p02"
        clinic.run("keys", "revoke", clinic.json("keys", "list")[-1]["id"])
        with pytest.raises(ConnectionClosedError, match="1008"):
            socket.recv(30)


def test_a_stream_takes_no_frame_after_its_key_has_expired(clinic):
    ends = datetime.now(UTC) + timedelta(seconds=1.5)
    with socket_to(clinic, clinic.key("kiosk", expires=ends.isoformat())) as socket:
        socket.send(FACE)
        assert "answer" in json.loads(socket.recv(30))
        time.sleep(max(0, ends.timestamp() - time.time()))
        with pytest.raises(ConnectionClosedError, match="1008"):  # noqa: PT012
            socket.send(FACE)
            socket.recv(30)


class Through:
    def __init__(self, line, key):
        self._line, self._key = line, key

    def call(self, request):
        with Client(self._line.url, self._key) as client:
            return request(client)


@pytest.mark.parametrize("patience_s", [60, 0], ids=["waiting", "resumed by the next outbox"])
def test_a_kept_photo_outlives_an_outage(clinic, line, tmp_path, monkeypatch, patience_s):
    monkeypatch.setenv("OVERREAD_HOME", str(tmp_path))
    outcomes, gateway, line.cut = queue.Queue(), Through(line, clinic.keys["clinician"]), True
    parcel = Parcel(
        visit=tmp_path.name, model="kiosk", cohort="", label="", patient=tmp_path.name, attributes={}, photos=[FACE]
    )
    Outbox("a", gateway, outcomes.put, patience_s).send(parcel)
    time.sleep(0.3) if patience_s else None
    assert patience_s or outcomes.get(timeout=30).problem.status == 503
    [waiting] = tmp_path.glob("outbox/*/*")
    assert clinic.keys["clinician"] not in waiting.read_text()
    line.cut = False
    Outbox("a", gateway, outcomes.put, 0).resume()
    assert outcomes.get(timeout=30).reading["status"] == "done"
    with clinic.client() as client:
        assert (len(list(client.readings(patient=tmp_path.name))), waiting.exists()) == (1, False)


def test_a_kept_photo_outlives_its_sign_in(clinic, line, tmp_path, monkeypatch):
    monkeypatch.setenv("OVERREAD_HOME", str(tmp_path))
    outcomes, parcel = (
        queue.Queue(),
        Parcel(visit=tmp_path.name, model="kiosk", cohort="", label="", patient=None, attributes={}, photos=[FACE]),
    )
    Outbox("a", Through(line, "ended"), outcomes.put, 0).send(parcel)
    refusal = outcomes.get(timeout=30).problem
    assert (refusal.status, "photos wait" in refusal.detail) == (401, True)
    Outbox("a", Through(line, clinic.keys["clinician"]), outcomes.put, 0).resume()
    assert outcomes.get(timeout=30).reading["status"] == "done"


def test_a_stream_delivers_what_an_earlier_one_left_but_hears_only_of_its_own_visit(clinic, line, monkeypatch):
    monkeypatch.setenv("OVERREAD_HOME", str(clinic.path))
    monkeypatch.setitem(clinic.keys, "shared", clinic.key("clinician"))
    outcomes, key_id = queue.Queue(), clinic.json("keys", "list")[-1]["id"]
    left = Parcel(visit="left", model="kiosk", cohort="", label="", patient="P-earlier", attributes={}, photos=[FACE])
    Outbox(key_id, Through(line, "ended"), outcomes.put, 0).send(left)
    assert outcomes.get(timeout=30).problem.status == 401
    said = watch(clinic, "shared", begin(model="kiosk", patient="P-next"), *frames(FACE))
    assert [each["reading"]["patient"] for each in said["delivered"]] == ["P-next"]
    with clinic.client() as client:
        assert len(list(client.readings(patient="P-earlier"))) == 1


def test_a_photo_is_downloaded_without_its_location(clinic):
    with clinic.client() as client:
        case = client.case(client.read("kiosk", File("a.jpg", from_a_phone(portrait(2)))).case)
        downloads = [client.artifact(artifact.id) for artifact in case.artifacts]
    assert (len(downloads), [each for each in downloads if b"Harley" in each]) == (2, [])
