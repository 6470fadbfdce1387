import json
import signal
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import cv2
import numpy as np
import pytest

from tests.face_samples import from_a_phone, jpeg, scene, write_video
from tests.samples import portrait
from tests.stacks import Home


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Two people in a row. Frames 3 and 8 are their sharpest."""
    first, second = scene(2, blur=1.2), scene(3, blur=1.2)
    frames = [scene(), first, first, scene(2), first, first, second, second, scene(3), second]
    return write_video(tmp_path_factory.mktemp("clips") / "clip.avi", frames)


def test_a_video_gives_each_persons_best_frame_with_no_services(clip, tmp_path):
    home, out = Home(tmp_path / "home"), tmp_path / "out"
    out.mkdir()
    (out / "000008.png").write_bytes(b"an earlier patient")
    kept = [
        (each["frame"], each["source"], each["file"], each["reading"])
        for each in home.json("capture", clip, "--out", out)
    ]
    assert kept == [(3, str(clip), str(out / "000003.png"), None), (8, str(clip), str(out / "000008-2.png"), None)]
    assert np.abs(cv2.imread(kept[0][2]).astype(int) - scene(2)).mean() < 2
    assert (len(list(out.iterdir())), home.path.exists()) == (3, False)


def test_a_folders_images_are_each_judged_on_their_own(tmp_path):
    photos = {"a.jpg": jpeg(scene(0)), "b.jpg": b"cut", "c.jpg": jpeg(scene(0, 1)), "d.jpg": from_a_phone(portrait())}
    for name, content in photos.items():
        (tmp_path / name).write_bytes(content)
    done = Home(tmp_path).run("capture", tmp_path, "--out", tmp_path / ".out", "--json", status=1)
    kept = [json.loads(line) for line in done.stdout.splitlines()]
    assert [each["source"] for each in kept] == [str(tmp_path / "a.jpg"), str(tmp_path / "d.jpg")]
    assert ("b.jpg: this is not an image" in done.stderr, "c.jpg: one person only" in done.stderr) == (True, True)
    assert np.abs(cv2.imread(kept[1]["file"])[..., ::-1].astype(int) - portrait()).mean() < 5
    assert b"Harley" not in (tmp_path / ".out/000003.png").read_bytes()


@pytest.mark.parametrize("remote", [False, True], ids=["judged here", "judged by the service"])
def test_each_visit_is_read(clinic, clip, remote):
    home = Home(clinic.path, OVERREAD_URL=clinic.url, OVERREAD_API_KEY=clinic.keys["clinician"])
    kept = home.json("capture", clip, "--model", "kiosk", "--consent", *["--service", clinic.capture_address] * remote)
    assert [(each["frame"], each["reading"]["status"]) for each in kept] == [(3, "done"), (8, "done")]
    assert kept[0]["reading"]["candidates"][0]["label"] == "p02"


@pytest.mark.parametrize(
    "arguments", [["nothing.mp4"], [".", "--model", "nothing"], [".", "--label", "a"], [".", "--face", "1"]]
)
def test_a_wrong_call_is_refused(clinic, arguments):
    assert "Error" in clinic.run("capture", *arguments, status=2).stderr


class Camera(BaseHTTPRequestHandler):
    """An MJPEG camera that shows the next person each time that it is called, and hangs up on the first."""

    def do_GET(self):
        self.server.calls += 1
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        image = jpeg(scene(self.server.calls))
        with suppress(OSError):
            for _ in range(20 if self.server.calls == 1 else 2000):
                self.wfile.write(
                    b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(image), image)
                )
                time.sleep(0.05)

    def log_message(self, *_):
        pass


def test_a_lost_camera_is_reconnected_and_its_password_is_not_shown(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Camera) as camera:
        camera.calls = 0
        threading.Thread(target=camera.serve_forever, daemon=True).start()
        url = f"http://user:secret@127.0.0.1:{camera.server_port}/video"
        with Home(tmp_path).start("capture", url, "--out", tmp_path, "--json") as command:
            lines = [command.stdout.readline() for _ in range(2)]
            command.send_signal(signal.SIGINT)
            rest, errors = command.communicate(timeout=30)
        camera.shutdown()
    assert (len({json.loads(line)["visit"] for line in lines}), rest, command.returncode) == (2, "", 0)
    assert ("Reconnecting" in errors, "secret" in errors + "".join(lines)) == (True, False)
