"""What an operator and then a clinician do with a new site. Every service has a part in it."""

import re
import shlex

import grpc
import httpx

from overread_client import Client
from overread_runtime.kiosks import CHANNEL_OPTIONS, as_json
from overread_runtime.stubs import capture_pb2 as pb
from overread_runtime.stubs.capture_pb2_grpc import CaptureStub
from tests.face_samples import jpeg, scene
from tests.operations.definitions import ROOT
from tests.people import PASSWORD

PATIENT = "P-1042-private"


def documented(pattern):
    """The container and the command of a line in the guide."""
    found = re.search(pattern, (ROOT / "docs/deploying.md").read_text(), re.MULTILINE)
    return found[1], *shlex.split(found[2], comments=True)


def first_admin(site, step):
    """Follows the link that the guide's step prints, and gives a key that the new admin has made."""
    link = site.exec(*step).stdout.strip()
    assert link.startswith(site.setting("gateway", "OVERREAD_PUBLIC_URL") + "/#/welcome?token=")
    with httpx.Client(base_url=site.url, trust_env=False, verify=False, timeout=60) as browser:
        chosen = {"token": link.partition("token=")[2], "username": "ward.admin", "name": "Ward admin"}
        caller = browser.post("/auth/welcome", json={**chosen, "password": PASSWORD}).raise_for_status().json()
        assert caller["role"] == "admin"
        cookies = "; ".join(f"{cookie.name}={cookie.value}" for cookie in browser.cookies.jar)
        headers = {"X-CSRF-Token": caller["csrf"], "Cookie": cookies}
        made = browser.post("/v1/keys", json={"name": "tests", "role": "admin"}, headers=headers)
    return made.raise_for_status().json()["key"]


def train_faces(site, key, faces):
    with Client(site.url, key) as client:
        client.create_cohort("faces", "face")
        for photo in sorted(faces.glob("*/*.jpg")):
            client.add_case("faces", photo, label=photo.parent.name)
        client.train("faces")


def read_at_the_kiosk(site, key, credentials=None):
    address = f"127.0.0.1:{site.ports[8752]}"
    begin = pb.Request(begin=pb.Begin(model="faces", patient=PATIENT, consent=True))
    requests = iter([begin, pb.Request(frame=pb.Frame(image=jpeg(scene(2))))])
    if credentials:
        channel = grpc.secure_channel(address, credentials, CHANNEL_OPTIONS)
    else:
        channel = grpc.insecure_channel(address, CHANNEL_OPTIONS)
    with channel:
        said = CaptureStub(channel).Watch(requests, metadata=[("authorization", f"Bearer {key}")], timeout=60)
        [delivered] = [as_json(each.delivered) for each in said if each.HasField("delivered")]
    return delivered["reading"]


def stop_in_order(site, *names):
    """Each must end well on SIGTERM."""
    ours = {name: site.processes[name] for name in names}
    for process in ours.values():
        process.terminate()
    assert {name for name, process in ours.items() if process.wait(20) not in (0, -15)} == set()
