"""Whether a frame is fit to keep, and if not, what the patient should change."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from overread.arrays import Array
from overread.modalities.face.finding import find_faces, foreground
from overread.modalities.face.landmarks import EYE_HALF_DISTANCE, Face, Pyramid, Window
from overread.modalities.face.outline import trace
from overread_capture.frames import Frame
from overread_capture.likeness import Look, Looks
from overread_capture.tracking import Tracker
from overread_runtime.stubs import capture_pb2 as pb

MOST_YAW_DEG, MOST_PITCH_DEG, MOST_ROLL_DEG = 15, 25, 25
LEAST_EYE_DISTANCE_PX = 16
_LEAST_EYE_SHARE = 0.045  # of a video's shorter side
# Grey levels of the brightest 2%. The room is judged by the whole frame, so that dark skin is not taken for poor light.
_DARK_ROOM, _DARK_FACE, _WELL_LIT_FACE = 40, 20, 100
_NO_DETAIL, _BLURRED, _SHARP = 0.12, 0.195, 0.33  # blurred is a Gaussian of 4% of the eye distance
_AMPLE_EYE_DISTANCE_PX = 90
_MIDDLE = 0.68  # from the brows to the lips, in a face window's axes
_BOX = 0.85 + 1.05j  # half the width and height of a face, in its window's axes


@dataclass(frozen=True)
class Judgement:
    """`face` is the patient's, and `others` are everyone else's. Only a good frame has a `look`."""

    frame: Frame
    photo: Pyramid
    advice: "pb.Advice.ValueType"
    face: Face | None = None
    others: list[Face] = field(default_factory=list)
    quality: float = 0.0
    yaw_deg: float = 0.0
    pitch_deg: float = 0.0
    look: Look | None = None

    @property
    def answer(self) -> pb.Answer:
        return pb.Answer(
            frame=self.frame.number, advice=self.advice, quality=self.quality,
            face=self._box(self.face) if self.face else None, others=map(self._box, self.others),
            yaw_deg=self.yaw_deg, pitch_deg=self.pitch_deg,
        )  # fmt: skip

    def _box(self, face: Face) -> pb.Box:
        reach = abs(face.window.axis) * _BOX * self.frame.scale
        corner = face.window.centre * self.frame.scale - reach
        return pb.Box(
            x=round(corner.real), y=round(corner.imag), width=round(2 * reach.real), height=round(2 * reach.imag)
        )


class Judge:
    """Judges one camera's frames in their order."""

    def __init__(self) -> None:
        self._tracker, self._looks = Tracker(), Looks()
        self._chosen: complex | None = None

    def choose(self, point: complex | None) -> None:
        """Take the face at this point of the picture for the patient's, wherever it moves."""
        self._chosen = point

    def __call__(self, frame: Frame) -> Judgement:
        photo = Pyramid(frame.grey)
        if not frame.still:
            return self._judge(frame, photo, self._tracker.follow(photo))
        self._tracker = Tracker()
        return self._judge(frame, photo, self._tracker.find(photo))

    def looking_for_others(self, judged: Judgement) -> Judgement:
        faces = self._tracker.finish_searching(judged.photo)
        return judged if len(faces) == 1 + len(judged.others) else self._judge(judged.frame, judged.photo, faces)

    def _judge(self, frame: Frame, photo: Pyramid, faces: list[Face]) -> Judgement:
        face = self._patient(faces, frame.scale)
        judged = Judgement(frame, photo, pb.NO_FACE, face, [other for other in faces if other is not face])
        if face is None:
            return replace(judged, advice=pb.MORE_LIGHT) if _highlights(frame.grey[::8, ::8]) < _DARK_ROOM else judged
        if self._chosen is None and len(foreground(faces)) > 1:
            return replace(judged, advice=pb.ONE_PERSON_ONLY)
        middle = photo.cut(Window(face.window.centre, _MIDDLE * face.window.axis), 64, 64)
        judged = _appraised(judged, face, middle)
        if judged.advice != pb.GOOD:
            return judged
        return replace(judged, look=self._looks.of(photo, face, middle, judged.yaw_deg))

    def _patient(self, faces: list[Face], scale: float) -> Face | None:
        if self._chosen is None:
            return max(faces, key=lambda face: abs(face.window.axis), default=None)
        for face in faces:
            if abs(face.window.centre - self._chosen / scale) < 1.2 * abs(face.window.axis):
                self._chosen = face.window.centre * scale
                return face
        return None


def _appraised(judged: Judgement, face: Face, middle: Array) -> Judgement:
    frame, window = judged.frame, face.window
    outline = trace(judged.photo, window, careful=frame.still)
    eye_distance, light, sharpness = 2 * EYE_HALF_DISTANCE * abs(window.axis), _highlights(middle), _sharpness(middle)
    roll = (np.angle(window.axis, deg=True) + 45) % 90 - 45  # a photo may lie on its side
    turned = max(
        abs(outline.yaw_deg) / MOST_YAW_DEG, abs(outline.pitch_deg) / MOST_PITCH_DEG, abs(roll) / MOST_ROLL_DEG
    )
    least_px = max(LEAST_EYE_DISTANCE_PX, 0 if frame.still else _LEAST_EYE_SHARE * min(frame.grey.shape))
    faults = {
        pb.MORE_LIGHT: light < _DARK_FACE or max(light, _highlights(frame.grey[::8, ::8])) < _DARK_ROOM,
        pb.COME_CLOSER: eye_distance < least_px,
        pb.MOVE_TO_THE_MIDDLE: _is_cut_off(window, frame.grey),
        pb.LOOK_STRAIGHT: turned > 1,
        pb.HOLD_STILL: sharpness < _BLURRED,
    }
    aslant = np.hypot(np.hypot(outline.yaw_deg / 18, outline.pitch_deg / 36), roll / 45)
    quality = np.exp(-(aslant**2)) * np.tanh(max(0, sharpness - _NO_DETAIL) / (_SHARP - _NO_DETAIL) * 1.3)
    quality *= np.sqrt(min(1, eye_distance / _AMPLE_EYE_DISTANCE_PX) * min(1, light / _WELL_LIT_FACE))
    advice = next((advice for advice, found in faults.items() if found), pb.GOOD)
    return replace(judged, advice=advice, quality=float(quality), yaw_deg=outline.yaw_deg, pitch_deg=outline.pitch_deg)


def _highlights(grey: Array) -> float:
    return float(np.searchsorted(np.bincount(grey.ravel()).cumsum(), 0.98 * grey.size))


def _sharpness(middle: Array) -> float:
    """Fine detail against coarse, in the direction that has least: a movement blurs only along itself."""
    fine = cv2.GaussianBlur(middle.astype(np.float32), (0, 0), 0.7)
    coarse = cv2.GaussianBlur(fine, (0, 0), 2)
    steps = [[(np.diff(each, 2, axis) ** 2).mean() for axis in (0, 1)] for each in (fine, coarse)]
    return float(np.sqrt(np.min(np.divide(steps[0], np.add(steps[1], 1e-3)))) / 10)


def _is_cut_off(window: Window, grey: Array) -> bool:
    """Whether the brows, the eyes' corners or the lower lip are outside the frame."""
    points = window.centre + window.axis * np.array([-0.5 - 0.4j, 0.5 - 0.4j, -0.25 + 0.7j, 0.25 + 0.7j])
    return not all(0 <= point.real < grey.shape[1] and 0 <= point.imag < grey.shape[0] for point in points)


def warm_up() -> None:
    """Load the networks, so that the first frame does not wait for them."""
    blank = Pyramid(np.zeros((64, 64), np.uint8))
    find_faces(blank)
    trace(blank, Window(32 + 32j, 16))
