import socket
import threading
from contextlib import suppress

import pytest


@pytest.fixture(scope="session")
def clinic(embedded, faces):
    """The embedded stack, with the face model `kiosk`, the keys of two roles, and capture's address."""
    embedded.run("train", "face", faces, "--name", "kiosk")
    [gateway] = embedded.processes("overread_gateway")
    embedded.capture_address = gateway.environ()["OVERREAD_CAPTURE_ADDRESS"]
    embedded.keys = {role: embedded.key(role) for role in ("kiosk", "clinician")}
    embedded.keys["limited"] = embedded.key("clinician", models=["other"], cohorts=["other"])
    return embedded


class Line:
    """A cable to the gateway that can be cut."""

    def __init__(self, url):
        self._target, self.cut = ("127.0.0.1", int(url.rpartition(":")[2])), False
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while near := self.listener.accept()[0]:
                far = socket.create_connection(self._target)
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with source, suppress(OSError):
            while (data := source.recv(65536)) and not self.cut:
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def line(clinic):
    line = Line(clinic.url)
    with line.listener:
        yield line
