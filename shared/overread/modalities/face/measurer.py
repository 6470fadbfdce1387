"""From a photo to an aligned grey crop, and from crops to the matrices that eigenfaces start from."""

from collections.abc import Mapping

import cv2
import numpy as np

from overread.arrays import Array
from overread.cases import Case, File
from overread.errors import Rejected
from overread.modalities.face.finding import find_faces
from overread.modalities.face.landmarks import Face, Pyramid, Window
from overread.modality import Options, Prepared
from overread.photos import read_grey

WIDTH, HEIGHT = 64, 80  # of the pixels that are compared; the crop that people see is twice that

_WORKING_SIDE = 1000
_LEAST_EYE_DISTANCE_PX = 10
_BYSTANDER = 0.4  # a face under this share of the largest one's size is in the background
# In face sizes, which are about one eye distance: from forehead to chin, and short of the ears.
_HALF_WIDTH, _CENTRE_BELOW_EYES = 1.05, 0.4
# Correlations. Re-encoding keeps a whole photo's above 0.996, and another exposure falls under 0.992.
# A cropped copy shows only in the faces, which vary more with each detection.
_SAME_PHOTO, _ALIKE_FACE, _SAME_FACE = 0.996, 0.9, 0.997
_TURNED, _SHARP = 0.4, 0.6  # beyond a three-quarter view; a studio photo
_THUMBNAIL = (24, 24)

_y, _x = np.meshgrid(np.linspace(-1, 1, HEIGHT), np.linspace(-1, 1, WIDTH), indexing="ij")
_OVAL = np.clip((1.1 - np.hypot(_x, _y)) / 0.2, 0, 1).astype(np.float32)  # fades out the background


def preprocess(case: Case, options: Options) -> Prepared:
    """Align the most frontal of the case's photos. It is rejected only if none shows one face."""
    found, rejections = [], []
    for file in case.files:
        try:
            found.append(_only_face(file))
        except Rejected as rejected:
            rejections.append(rejected)
    if not found:
        raise rejections[0] if rejections else case.rejection("no-file", "a face needs a photo, not a row.")
    photo, face, scale = min(found, key=lambda each: each[1].turn)
    eyes, across = face.points[:2].mean(), face.points[1] - face.points[0]
    # Eye distance shrinks when the head turns and the mouth's distance when it nods; the mean is steadier.
    axis = across / abs(across) * (abs(across) + 0.9 * abs(face.points[3] - eyes)) / 2
    crop = photo.cut(Window(eyes + 1j * _CENTRE_BELOW_EYES * axis, _HALF_WIDTH * axis), 2 * WIDTH, 2 * HEIGHT)
    pose = np.array([abs(across) * scale, np.angle(across, deg=True), face.turn, _quality(crop, face.turn)])
    thumbnail = cv2.resize(photo.levels[0], _THUMBNAIL, interpolation=cv2.INTER_AREA)
    arrays = {"crop": crop, "pose": pose, "thumbnail": thumbnail}
    return Prepared(arrays, {"crop.png": cv2.imencode(".png", crop)[1].tobytes()})


def _quality(crop: Array, turn: float) -> float:
    """From 0 to 1: how frontal the face is, times how much fine detail it has. Small faces have little."""
    middle, coarse = (cv2.GaussianBlur(crop.astype(np.float32), (0, 0), sigma) for sigma in (2, 6))
    sharpness = (crop - middle).std() / max((middle - coarse).std(), 1)
    return float(max(0, 1 - turn / _TURNED) * min(1, sharpness / _SHARP))


def _only_face(file: File) -> tuple[Pyramid, Face, float]:
    grey, scale = read_grey(file, _WORKING_SIDE)
    photo = Pyramid(grey)
    faces = find_faces(photo) if min(grey.shape) > _LEAST_EYE_DISTANCE_PX else []
    if not faces:
        raise Rejected(file.name, "no-face", "no face was found. Use a photo that shows one face from the front.")
    near = sum(abs(face.window.axis) > _BYSTANDER * abs(faces[0].window.axis) for face in faces)
    if near > 1:
        raise Rejected(file.name, "several-faces", f"there are several faces ({near}). Crop it to the patient.")
    if abs(faces[0].points[1] - faces[0].points[0]) < _LEAST_EYE_DISTANCE_PX:
        raise Rejected(file.name, "face-too-small", "the face is too small to measure. Come closer.")
    return photo, faces[0], scale


def measure(block: str, arrays: Mapping[str, Array], options: Options) -> Array:
    if block == "pixels":
        return cv2.resize(arrays["crop"], (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    return arrays[block]


def view(name: str, blocks: Mapping[str, Array]) -> Array:
    """`name` is `pixels`, with `+equalise` and `+median` as wanted. Each face has mean 0 and length 1."""
    crops = blocks["pixels"].astype(np.uint8)
    if "+equalise" in name:
        crops = np.array([cv2.equalizeHist(crop) for crop in crops])
    if "+median" in name:
        crops = np.array([cv2.medianBlur(crop, 3) for crop in crops])
    means = (crops * _OVAL).sum(axis=(1, 2), keepdims=True) / _OVAL.sum()
    return _unit_rows((crops - means) * _OVAL)


def view_names(name: str) -> tuple[str, ...]:
    return ()


def explain(view: str, blocks: Mapping[str, Array], attribution: Array) -> dict[str, bytes]:
    """The face, tinted orange where it speaks for the candidate and blue where against."""
    size = (3 * WIDTH, 3 * HEIGHT)
    face = cv2.resize(blocks["pixels"], size, interpolation=cv2.INTER_CUBIC)[..., None]
    adds = cv2.resize(cv2.GaussianBlur(attribution.reshape(HEIGHT, WIDTH), (0, 0), 2), size)[..., None]
    strength = 0.7 * np.abs(adds) / (np.abs(adds).max() or 1)
    tinted = (1 - strength) * face + strength * np.where(adds > 0, (0, 110, 255), (230, 110, 0))
    return {"resemblance": cv2.imencode(".png", tinted.clip(0, 255).astype(np.uint8))[1].tobytes()}


def duplicates(blocks: Mapping[str, Array]) -> Array:
    faces = view("pixels", blocks)
    photos = _unit_rows(blocks["thumbnail"] - blocks["thumbnail"].mean(axis=(1, 2), keepdims=True))
    same = []
    for start in range(0, len(faces), 1000):
        by_face, by_photo = (each[start : start + 1000] @ each.T for each in (faces, photos))
        same.append((by_face > _SAME_FACE) | ((by_photo > _SAME_PHOTO) & (by_face > _ALIKE_FACE)))
    return np.argwhere(np.vstack(same))


def _unit_rows(images: Array) -> Array:
    rows = images.reshape(len(images), -1)
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6))
