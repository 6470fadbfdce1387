"""Frames from a folder, a video file, a local camera or a network stream."""

import os
import queue
import re
import threading
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import cv2
from PIL import Image

from overread.errors import Rejected, WrongCall
from overread.finding import find_files
from overread.modalities.face import FACE
from overread_capture.frames import Frame

_STREAMS = ("rtsp://", "rtsps://", "http://", "https://")
_TIMEOUTS = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 5000, cv2.CAP_PROP_READ_TIMEOUT_MSEC, 3000]
_USUAL_FPS = 25
_RETRY_S, _QUIET_S = 0.5, 1.0

# FFmpeg would print a stream's address, password and all. Over UDP, a lost packet smears the picture.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_transport;tcp")

Frames = Generator[tuple[str, Frame] | Rejected | None, None, None]


@dataclass(frozen=True)
class Source:
    """Each frame comes with its source's name. A live source gives None for each second without one."""

    frames: Frames
    live: bool = False
    stills: bool = False


def open_source(source: str, tell: Callable[[str], None], wait_s: float) -> Source:
    """A live source is given up once it has been away for `wait_s`."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    path = Path(source)
    if source.lower().startswith(_STREAMS):
        return Source(
            _live(_without_secrets(source), lambda: cv2.VideoCapture(source, cv2.CAP_FFMPEG, _TIMEOUTS), tell, wait_s),
            live=True,
        )
    if path.is_char_device() or (re.fullmatch(r"[0-9]{1,3}", source) and not path.exists()):
        return Source(_live(source, lambda: _camera(source), tell, wait_s), live=True)
    if not path.exists():
        raise WrongCall(f"{_without_secrets(source)}: there is no such file, folder or camera.")
    if path.is_dir() or (source.lower().endswith(FACE.suffixes) and not _is_animated(path)):
        return Source(_stills(source), stills=True)
    return Source(_video(source))


def _without_secrets(url: str) -> str:
    with suppress(ValueError):
        if (parts := urlsplit(url)).netloc:
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    return url.rpartition("@")[2]


def _is_animated(path: Path) -> bool:
    with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(path, formats=("PNG",)) as image:
        return bool(getattr(image, "is_animated", False))
    return False


def _stills(source: str) -> Frames:
    for number, found in enumerate(find_files([source], FACE)):
        try:
            if isinstance(found, Rejected):
                raise found
            yield found.file.name, Frame.of_file(number, 0.0, found.file, still=True)
        except Rejected as rejected:
            yield rejected


def _video(source: str) -> Frames:
    video = cv2.VideoCapture(os.fsdecode(Path(source).absolute()), cv2.CAP_FFMPEG)
    fps, time_s = video.get(cv2.CAP_PROP_FPS), -1.0
    try:
        for number in count():
            found, bgr = video.read()
            if not found:
                break
            stamp_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            time_s = stamp_s if stamp_s > time_s else time_s + 1 / (fps if 1 <= fps <= 1000 else _USUAL_FPS)
            yield source, Frame.of_pixels(number, time_s, bgr)
        if not number:
            yield Rejected(
                source, "wrong-kind-of-file", "this is no video or image that can be read, or it is damaged."
            )
    finally:
        video.release()


def _camera(source: str) -> cv2.VideoCapture:
    camera = cv2.VideoCapture(int(source) if source.isdigit() else source)
    camera.set(cv2.CAP_PROP_FRAME_WIDTH, 1280)  # a camera takes the nearest size that it has
    camera.set(cv2.CAP_PROP_FRAME_HEIGHT, 720)
    return camera


def _live(name: str, connect: Callable[[], cv2.VideoCapture], tell: Callable[[str], None], wait_s: float) -> Frames:
    """A thread drains the camera, and only its newest frame waits, so that judging never falls behind."""
    newest: queue.Queue[Frame] = queue.Queue(1)
    stopped, numbers = threading.Event(), count()

    def drain() -> None:
        while not stopped.is_set():
            camera, seen = connect(), False
            while not stopped.is_set() and (read := camera.read())[0]:
                with suppress(queue.Empty):
                    newest.get_nowait()
                newest.put(Frame.of_pixels(next(numbers), time.monotonic(), read[1]))
                seen = True
            camera.release()
            if seen and not stopped.is_set():
                tell(f"{name}: the camera is lost. Reconnecting.")
            stopped.wait(_RETRY_S)

    thread = threading.Thread(target=drain, daemon=True)
    thread.start()
    deadline = time.monotonic() + min(wait_s, 10)  # one that never answered is more likely a wrong address
    try:
        while time.monotonic() < deadline or not newest.empty():
            try:
                frame = newest.get(timeout=_QUIET_S)
            except queue.Empty:
                yield None
            else:
                deadline = time.monotonic() + wait_s
                yield name, frame
        yield Rejected(name, "no-camera", "the camera does not answer. Check its address, password and cable.")
    finally:
        stopped.set()
        thread.join()  # a process that ends in the middle of FFmpeg's call may abort
