"""From a case's photos to its aligned face, its texture and its shape."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from overread.arrays import Array
from overread.cases import Case, File
from overread.errors import Rejected, WrongCall
from overread.fingerprints import alike
from overread.learned.embedding import Tiles
from overread.modalities.face import EYES, FaceOptions, texture
from overread.modalities.face.finding import LEAST_EYE_DISTANCE_PX, WORKING_SIDE, face_at, find_faces, foreground
from overread.modalities.face.landmarks import Face, Pyramid
from overread.modalities.face.outline import trace
from overread.modalities.face.portrait import HEIGHT, OVAL, WIDTH, halved, masked, skin_mask, window_of
from overread.modalities.face.resemblance import explain
from overread.modalities.face.settling import settled
from overread.modalities.face.shape import as_numbers, as_points, fitted, proportions, shape_of, usual
from overread.modalities.face.views import view
from overread.modality import Options, Prepared
from overread.photos import read_grey

__all__ = ["duplicates", "explain", "measure", "preprocess", "view"]

# Correlations. Re-encoding keeps a whole photo's above 0.996, and another exposure falls under 0.992.
# A cropped copy shows only in the faces, which vary more with each detection.
_SAME_PHOTO, _ALIKE_FACE, _SAME_FACE = 0.996, 0.9, 0.997
_TURNED, _SHARP = 0.4, 0.6  # beyond a three-quarter view; a studio photo
_AS_FRONTAL_DEG = 15  # a photo that is turned further than the case's best by more would only blur the average
# A shape's last number is what a turn beyond that may have cost it, so that it lies far from all frontal ones.
_ERROR_PER_DEG = 0.01  # eye distances
_TILE, _MOST_TILES = (168, 210), 8
_THUMBNAIL = (24, 24)
_TEXTURES = {"lbp": texture.lbp, "hog": texture.hog, "shading": texture.shading}


@dataclass(frozen=True)
class _Aligned:
    """One photo. Its `outline` is in the crop's window."""

    crop: Array
    outline: Array
    yaw_deg: float
    pose: Array
    thumbnail: Array


def preprocess(case: Case, options: FaceOptions) -> Prepared:
    """Align the case's frontal photos, the best first. It is rejected only if none shows one face."""
    found, rejections = [], []
    for file, eyes in zip(case.files, _marked_eyes(case), strict=True):
        try:
            found.append(_align(file, eyes))
        except Rejected as rejected:
            rejections.append(rejected)
    if not found:
        raise rejections[0] if rejections else case.rejection("no-file", "a face needs a photo, not a row.")
    best = min(found, key=lambda each: each.pose[2])
    used = [
        best,
        *(each for each in found if each is not best and abs(each.yaw_deg) < abs(best.yaw_deg) + _AS_FRONTAL_DEG),
    ]
    arrays = {
        "crops": np.array([each.crop for each in used]),
        "outlines": as_numbers(np.array([each.outline for each in used])),
        "yaws_deg": np.array([each.yaw_deg for each in used]),
        "portrait": masked(best.crop, skin_mask(best.outline)),
        "pose": best.pose,
        "thumbnail": best.thumbnail,
    }
    arrays |= _tiles(used).arrays if options.backbone else {}
    return Prepared(arrays, {"crop.png": cv2.imencode(".png", arrays["portrait"])[1].tobytes()})


def _tiles(photos: list[_Aligned]) -> Tiles:
    """For the vision model, too, hair, clothes and background are masked out."""
    masks = [skin_mask(each.outline) for each in photos[:_MOST_TILES]]
    faces = (cv2.resize(masked(each.crop, mask), _TILE) for each, mask in zip(photos, masks, strict=False))
    pixels = np.array([cv2.cvtColor(cv2.normalize(f, f, 0, 255, cv2.NORM_MINMAX), cv2.COLOR_GRAY2RGB) for f in faces])
    return Tiles(pixels, np.array([cv2.resize(mask, _TILE) > 0 for mask in masks]), pixels, min(len(masks), 4))


def _marked_eyes(case: Case) -> list[Array | None]:
    text = str(case.attributes.get(EYES) or "")
    if not text:
        return [None] * len(case.files)
    try:
        marks = [np.array(each.split(","), float).reshape(4) if each.strip() else None for each in text.split(";")]
    except ValueError:
        marks = []
    if len(marks) != len(case.files):
        raise case.rejection("wrong-eyes", f"{EYES} must be x,y,x,y for each photo, with semicolons between photos.")
    return [None if each is None else as_points(np.nan_to_num(each, nan=-1, posinf=-1, neginf=-1)) for each in marks]


def _align(file: File, eyes: Array | None) -> _Aligned:
    grey, scale = read_grey(file, WORKING_SIDE)
    photo = Pyramid(grey)
    try:
        face = _only_face(file, photo) if eyes is None else face_at(photo, eyes, scale)
    except WrongCall as error:
        raise Rejected(file.name, "wrong-eyes", str(error)) from error
    window, across = window_of(face), face.points[1] - face.points[0]
    crop, outline = photo.cut(window, 2 * WIDTH, 2 * HEIGHT), trace(photo, face.window, careful=True)
    points = settled(photo, face.window, outline.points)
    pose = np.array([abs(across) * scale, np.angle(across, deg=True), face.turn, _quality(crop, face.turn)])
    thumbnail = cv2.resize(grey, _THUMBNAIL, interpolation=cv2.INTER_AREA)
    return _Aligned(crop, (points - window.centre) / window.axis, outline.yaw_deg, pose, thumbnail)


def _quality(crop: Array, turn: float) -> float:
    """From 0 to 1: how frontal the face is, times how much fine detail it has. Small faces have little."""
    middle, coarse = (cv2.GaussianBlur(crop.astype(np.float32), (0, 0), sigma) for sigma in (2, 6))
    sharpness = (crop - middle).std() / max((middle - coarse).std(), 1)
    return float(max(0, 1 - turn / _TURNED) * min(1, sharpness / _SHARP))


def _only_face(file: File, photo: Pyramid) -> Face:
    faces = foreground(find_faces(photo))
    if not faces:
        raise Rejected(file.name, "no-face", "no face was found. Use a photo that shows one face from the front.")
    if len(faces) > 1:
        raise Rejected(file.name, "several-faces", f"there are several faces ({len(faces)}). Crop it to the patient.")
    if abs(faces[0].points[1] - faces[0].points[0]) < LEAST_EYE_DISTANCE_PX:
        raise Rejected(file.name, "face-too-small", "the face is too small to measure. Come closer.")
    return faces[0]


def measure(block: str, arrays: Mapping[str, Array], options: Options) -> Array:
    """Texture and shape are averaged over the photos. All else is the best photo's."""
    outlines = as_points(arrays["outlines"])
    if block in _TEXTURES:
        pairs = zip(map(halved, arrays["crops"]), (halved(skin_mask(each)) * OVAL for each in outlines), strict=True)
        return np.asarray(np.mean([_TEXTURES[block](texture.evenly_lit(c, mask), mask) for c, mask in pairs], axis=0))
    if block in ("shape", "proportions"):
        symmetric = fitted(outlines, as_points(usual()["outline"])).mean(axis=0)
        turned = max(0.0, float(np.abs(arrays["yaws_deg"]).mean()) - _AS_FRONTAL_DEG) * _ERROR_PER_DEG
        return np.append(shape_of(symmetric), turned) if block == "shape" else proportions(symmetric)
    if block == "pixels":
        return halved(arrays["crops"][0])
    return as_numbers(outlines[0]) if block == "outline" else arrays[block]


def duplicates(blocks: Mapping[str, Array]) -> Array:
    faces, thumbnails = view("pixels", blocks), blocks["thumbnail"]
    by_face = {*map(tuple, alike(faces, (), _ALIKE_FACE).tolist())}
    by_photo = alike(thumbnails - thumbnails.mean(axis=(1, 2), keepdims=True), (), _SAME_PHOTO)
    return np.vstack([alike(faces, (), _SAME_FACE), by_photo[[(a, b) in by_face for a, b in by_photo.tolist()]]])
