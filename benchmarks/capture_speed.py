"""The cost of judging a 640 x 480 frame against a plain Haar search, and eight kiosks on one service.

    ./run python -m benchmarks.capture_speed

The video shows London's unseen people: each walks in, turns to the camera, sways there for four seconds and leaves.
"""

import json
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import grpc
import numpy as np
import skimage.data
from websockets.sync.client import connect

from overread_capture.booth import Booth
from overread_capture.frames import Frame
from overread_capture.judging import warm_up
from overread_runtime.stubs import capture_pb2 as pb
from overread_runtime.stubs.capture_pb2_grpc import CaptureStub
from tests import face_samples as samples
from tests.stacks import running_stack

KIOSKS, FPS, SECONDS = 8, 15, 24
VIEWS = [None] * 15 + ["neutral_left_3quarter"] * 15 + ["neutral_front"] * 60


def video(people: int) -> list[np.ndarray]:
    room, frames = cv2.resize(skimage.data.coffee()[..., ::-1], (640, 480)), []
    noise = np.random.default_rng(0).normal(0, 2, (8, 480, 640, 3))
    for folder, _ in samples.london()[samples.UNSEEN][:people]:
        for number, view in enumerate(VIEWS):
            frame = room.copy()
            if view:
                left = 150 + round(20 * np.sin(number / 8))
                frame[:, left : left + 340] = cv2.imread(str(folder / f"{view}.jpg"))[:, 70:410]
            frames.append((frame + noise[number % 8]).clip(0, 255).astype(np.uint8))
    return frames


def against_haar(frames: list[np.ndarray]) -> None:
    """CPU time on one thread, from BGR pixels. Haar has OpenCV's default cascade and settings, on every fifth frame."""
    cv2.setNumThreads(1)
    warm_up()
    haar = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_default.xml")
    booth, ours, theirs = Booth(lambda parcel: None), [], []
    list(booth.obey(pb.Request(begin=pb.Begin(repeat=True))))
    for number, frame in enumerate(frames):
        start = time.process_time()
        list(booth.see(Frame.of_pixels(number, number / FPS, frame)))
        ours.append(time.process_time() - start)
        if number % 5 == 0:
            start = time.process_time()
            haar.detectMultiScale(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
            theirs.append(time.process_time() - start)
    views = np.resize(np.array(VIEWS, str), len(frames))
    for title, some in {
        "all frames": views != "",
        "empty": views == "None",
        "frontal": views == "neutral_front",
    }.items():
        mine, haars = np.mean(np.array(ours)[some]), np.mean(np.array(theirs)[some[::5]])
        print(f"{title:12}{1000 * mine:5.1f} ms, Haar {1000 * haars:5.1f} ms: ratio {mine / haars:.2f}")
        assert mine <= haars / 2


def paced(images: list[bytes], kiosk: int, sent: list[float]):
    start = time.perf_counter() + kiosk / KIOSKS / FPS
    for number in range(FPS * SECONDS):
        time.sleep(max(0, start + number / FPS - time.perf_counter()))
        sent.append(time.perf_counter())
        yield images[(number + 37 * kiosk) % len(images)]


def by_grpc(stack, key: str, images: list[bytes], kiosk: int) -> list[tuple[float, bool]]:
    def requests():
        yield pb.Request(begin=pb.Begin(model="faces", consent=True, repeat=True))
        for number, image in enumerate(paced(images, kiosk, sent)):
            yield pb.Request(frame=pb.Frame(number=number, image=image))

    sent: list[float] = []
    with grpc.insecure_channel(stack.capture_address) as channel:
        responses = CaptureStub(channel).Watch(requests(), metadata=[("authorization", f"Bearer {key}")])
        answers = (response.answer for response in responses if response.HasField("answer"))
        return [(time.perf_counter() - sent[answer.frame], answer.advice == pb.DROPPED) for answer in answers]


def by_websocket(stack, key: str, images: list[bytes], kiosk: int) -> list[tuple[float, bool]]:
    sent, results = [], []
    with connect(stack.url.replace("http", "ws") + "/v1/capture", subprotocols=[f"bearer.{key}"], proxy=None) as socket:
        socket.send(json.dumps({"begin": {"model": "faces", "consent": True, "repeat": True}}))
        threading.Thread(target=lambda: [socket.send(image) for image in paced(images, kiosk, sent)]).start()
        while len(results) < FPS * SECONDS:
            if answer := json.loads(socket.recv()).get("answer"):
                results.append((time.perf_counter() - sent[answer["frame"]], answer["advice"] == "DROPPED"))
    return results


def under_load(frames: list[np.ndarray], home: Path) -> None:
    """The kiosks, the gateway and the workers that read the kept photos all share the machine with the service."""
    images = [samples.jpeg(frame) for frame in frames]
    with running_stack(home, "embedded") as stack, ThreadPoolExecutor(KIOSKS) as pool:
        stack.run("train", "face", *(f / "smiling_front.jpg" for f, _ in samples.london()[:4]), "--name", "faces")
        [service], key = stack.processes("overread_capture"), stack.key("kiosk")
        stack.capture_address = service.environ()["OVERREAD_CAPTURE_ADDRESS"]
        late = False
        for way in (by_grpc, by_websocket):
            before = sum(service.cpu_times()[:2])
            kiosks = [pool.submit(way, stack, key, images, kiosk) for kiosk in range(KIOSKS)]
            seconds, dropped = np.vstack([kiosk.result() for kiosk in kiosks]).T
            median, most, slowest = 1000 * np.quantile(seconds, [0.5, 0.99, 1])
            print(f"{way.__name__}: median {median:.0f} ms, 99% in {most:.0f} ms, slowest {slowest:.0f} ms;", end=" ")
            cores = (sum(service.cpu_times()[:2]) - before) / SECONDS
            print(f"{dropped.mean():.1%} dropped; the service used {cores:.2f} cores")
            late |= slowest > 200
    assert not late


if __name__ == "__main__":
    clip = video(people=4)
    against_haar(clip)
    with tempfile.TemporaryDirectory() as scratch:
        under_load(clip, Path(scratch))
