"""Face photos and frames: planted traits, asymmetries and poor light. Points are complex, in WebMorph's order."""

from functools import cache

import cv2
import numpy as np
from PIL import ExifTags, Image, PngImagePlugin
from scipy.interpolate import RBFInterpolator

from tests.samples import DATA, encoded, portrait

UNSEEN = slice(56, None)  # the London people whom no shipped network was trained on


def london():
    """Each person's folder, and the published points of the neutral front."""
    table = np.loadtxt(DATA / "face/london/landmarks_neutral_front.csv", delimiter=",", skiprows=1)
    return [(DATA / f"face/london/{int(row[0]):03}", row[1::2] + 1j * row[2::2] - (0.5 + 0.5j)) for row in table]


_EYES = [*range(44)]
_NOSE = [54, 55, *range(60, 71), *range(179, 183)]
_MOUTH = [*range(87, 109)]
_JAW = [125, 126, 127, 131, 132, 133]
_CHIN = [127, 128, 129, 130, 131, 174, 175]
_BROWS = [*range(71, 87)]
_ANCHORS = [*_EYES, *range(50, 145)]

# The points that move, and by how much, given their place from the midline in eye distances.
TRAITS = {
    "wide-set eyes": (_EYES, lambda at: 0.04 * np.sign(at.real)),
    "long nose": (_NOSE, lambda at: 0.07j),
    "wide jaw": (_JAW, lambda at: 0.1 * at.real),
    "wide mouth": (_MOUTH, lambda at: 0.14 * at.real),
    "short chin": (_CHIN, lambda at: -0.1j),
}
OTHER_TRAITS = {
    "close-set eyes": (_EYES, lambda at: -0.04 * np.sign(at.real)),
    "wide nose": (_NOSE, lambda at: 0.16 * at.real),
    "slanted eyes": (_EYES, lambda at: 0.14j * (np.abs(at.real) - 0.5)),
    "high brows": (_BROWS, lambda at: -0.07j),
    "long philtrum": (_MOUTH, lambda at: 0.06j),
}
ASYMMETRIES = {
    "crooked nose": (_NOSE, lambda at: 0.15),
    "drooping mouth": (_MOUTH, lambda at: 0.1 + 0.3j * at.real),
    "small half": ([*range(109, 134)], lambda at: -0.2 * np.maximum(at.real, 0)),
    "low eye": (_EYES + _BROWS, lambda at: 0.1j * (at.real > 0)),
    "very wide-set eyes": (_EYES, lambda at: 0.11 * np.sign(at.real)),
}


def planted(image, points, trait, strength=1):
    """The photo, warped so that the trait's points move and the rest of the face stays."""
    moving, move = trait
    middle, across = points[:2].mean(), points[1] - points[0]
    moved = points.copy()
    moved[moving] += strength * across * move((points[moving] - middle) / across)
    height, width = image.shape[:2]
    used = sorted({*_ANCHORS[::2], *moving, *range(109, 115), *range(125, 134)})
    frame = middle + 2.6 * across * np.exp(2j * np.pi * np.arange(12) / 12)
    ends, starts = (np.append(each[used], frame) for each in (moved, points))

    def pairs(z):
        return np.column_stack([z.real, z.imag])

    y, x = np.mgrid[:height, :width]
    coarse = (x + 1j * y)[2::5, 2::5]
    back = RBFInterpolator(pairs(ends), pairs(starts - ends), smoothing=5)(pairs(coarse.ravel()))
    back = cv2.resize(back.reshape(*coarse.shape, 2), (width, height), interpolation=cv2.INTER_CUBIC)
    return cv2.remap(image, np.float32(np.dstack([x, y]) + back), None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)


def side_lit(grey, from_left=True):
    """Brighter by a quarter on one side, and at a quarter of its light on the other, with the edge on the nose."""
    gain = 1.25 - 1 / (1 + np.exp(-14 * np.linspace(-0.5, 0.5, grey.shape[1])))
    return (grey * (gain if from_left else gain[::-1])).clip(0, 255).astype(np.uint8)


def darkened(image, gain=0.3):
    """With a dim room's sensor noise."""
    return (image * gain + np.random.default_rng(0).normal(0, 2, image.shape)).clip(0, 255).astype(np.uint8)


def scene(*people, blur=0.0, light=1.0, size=256):
    """A 640 x 480 BGR frame with these made-up people side by side. Each is a number for `portrait`."""
    frame = np.full((480, 640, 3), 120, np.uint8)
    for place, person in enumerate(people):
        left = 192 if len(people) == 1 else 40 + 300 * place
        frame[100 : 100 + size, left : left + size] = cv2.resize(
            _head(person), (size, size), None, 0, 0, cv2.INTER_AREA
        )
    return ((cv2.GaussianBlur(frame, (0, 0), blur) if blur else frame) * light).astype(np.uint8)


@cache
def _head(person):
    """Every second person is the mirror image, and so has other hair and another background."""
    return np.asarray(portrait(person))[:, :: -1 if person % 2 else 1, ::-1].copy()


def jpeg(bgr):
    return cv2.imencode(".jpg", bgr)[1].tobytes()


def write_video(path, frames, fps=10):
    video = cv2.VideoWriter(str(path), cv2.CAP_OPENCV_MJPEG, cv2.VideoWriter_fourcc(*"MJPG"), fps, (640, 480))
    for frame in frames:
        video.write(frame)
    video.release()
    return path


def from_a_phone(image, format="JPEG"):
    """Stored on its side, with the place where it was taken in its EXIF and in its XMP."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (51.0, 30.0, 26.0), 18: "Harley Street"}
    xmp = (
        b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF><rdf:Description exif:GPSLatitude="Harley Street">'
        b"<photoshop:City>Harley Street</photoshop:City></rdf:Description></rdf:RDF></x:xmpmeta>"
    )
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp.decode())
    return encoded(image.rotate(90, expand=True), format, exif=exif.tobytes(), xmp=xmp, pnginfo=text)
