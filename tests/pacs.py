"""Real DICOM peers on loopback: Orthanc, and the programs of dcmtk and dicom3tools."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.stacks import until

_DICOMWEB = "/usr/share/orthanc/plugins/libOrthancDicomWeb.so"


def program(name):
    """Not from the virtual environment, where pynetdicom has programs of dcmtk's names."""
    return shutil.which(name, path="/usr/local/bin:/usr/bin:/usr/sbin") or pytest.skip(
        f"needs {name}: run .ci/packages"
    )


def tool(name, *arguments, succeeds=True):
    command = [program(name), *map(str, arguments)]
    env = {**os.environ, "TCP_NODELAY": "1"}
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120, env=env)
    assert succeeds is None or (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


def errors_in(path):
    """What dciodvfy calls errors. It names the object's kind, if it knows it."""
    said = tool("dciodvfy", path, succeeds=None).splitlines()
    assert {"Segmentation", "SCImage", "Comprehensive3DSR"} & set(said), said
    return [line for line in said if line.startswith(("Error", "Abort"))]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as held:
        return held.getsockname()[1]


class Orthanc:
    def __init__(self, http, port):
        self.http, self.port, self.address = http, port, f"ORTHANC@127.0.0.1:{port}"

    def call(self, method, path, body=None):
        return self.http.request(method, path, json=body).raise_for_status().json()

    def study(self, uid):
        [found] = self.http.post("/tools/lookup", content=uid).json()
        return found["ID"]

    def results(self, uid, folder):
        """Overread's files in a study, by modality."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        found = {}
        for series in self.call("GET", f"/studies/{self.study(uid)}/series"):
            if (tags := series["MainDicomTags"]).get("Manufacturer") == "Overread":
                for instance in series["Instances"]:
                    (path := Path(folder, instance)).write_bytes(self.http.get(f"/instances/{instance}/file").content)
                    found.setdefault(tags["Modality"], []).append(path)
        return found


@contextmanager
def orthanc(folder, port=None, **settings):
    Path(folder).mkdir(parents=True, exist_ok=True)
    web, port = free_port(), port or free_port()
    configuration = {
        "StorageDirectory": str(folder), "IndexDirectory": str(folder), "SyncStorageArea": False,
        "HttpPort": web, "RemoteAccessAllowed": False, "AuthenticationEnabled": False, "HttpThreadsCount": 4,
        "DicomPort": port, "DicomAet": "ORTHANC", "DicomCheckCalledAet": True,
        "Plugins": [_DICOMWEB], "DicomWeb": {"Enable": True}, **settings,
    }  # fmt: skip
    (path := Path(folder, "orthanc.json")).write_text(json.dumps(configuration))
    with Path(folder, "log").open("w") as log:
        server = subprocess.Popen([program("Orthanc"), path], stdout=log, stderr=log, env={"TCP_NODELAY": "1"})
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{web}", timeout=120, trust_env=False, verify=False) as http:

            def answers():
                assert server.poll() is None, Path(folder, "log").read_text()
                with suppress(httpx.TransportError):
                    return http.get("/system").is_success

            until(answers)
            yield Orthanc(http, port)
    finally:
        server.kill()
        server.wait()
