"""The masks, at the size of the input, and the overlay to check the measurements on."""

from collections.abc import Sequence

import cv2
import numpy as np

from overread.arrays import Array
from overread.modalities.vessels.curves import tangents
from overread.modalities.vessels.inputs import OwnMask
from overread.modalities.vessels.landmarks import ZONE_B, ZONE_C
from overread.modalities.vessels.scene import Scene
from overread.modalities.vessels.tracing import Segment
from overread.results import NOTICE

Colour = tuple[int, int, int]

_WHITE, _GREY, _GREEN, _YELLOW = (255, 255, 255), (190, 190, 190), (90, 255, 120), (255, 235, 60)
# For the first order, the second, and all others.
_COLOURS: dict[str | None, tuple[Colour, ...]] = {
    "artery": ((255, 20, 20), (255, 190, 0), (255, 190, 200)),
    "vein": ((30, 70, 255), (0, 230, 255), (175, 150, 255)),
    None: (_GREEN, (0, 230, 255), _GREY),
}
_LEAST_SIDE = 600
_NUMBERED = 30  # of the longest segments
_BITS = 4  # of a drawn position's fraction


def masks(scene: Scene, own: OwnMask | None) -> dict[str, bytes]:
    frame = scene.frame
    mask = own.vessels if own else _binary(frame.paste(cv2.convertScaleAbs(scene.vessels, alpha=255)))
    pictures = {"mask.png": cv2.imencode(".png", mask)[1].tobytes()}
    if scene.votes is not None:
        kinds = own.kinds if own and own.kinds is not None else frame.paste((scene.votes > 0).astype(np.uint8) * 255)
        arteries = mask & _binary(kinds)
        colours = cv2.merge([mask & ~arteries, np.zeros_like(mask), arteries])  # OpenCV writes blue first
        pictures["arteries_veins.png"] = cv2.imencode(".png", colours)[1].tobytes()
    return pictures


def _binary(levels: Array) -> Array:
    return cv2.threshold(levels, 127, 255, cv2.THRESH_BINARY)[1]


def overlay(scene: Scene, segments: Sequence[Segment]) -> bytes:
    """The dimmed picture, with each segment's measured walls in the colour of its kind and order."""
    canvas = _Canvas(scene)
    if disc := scene.disc:
        canvas.circle(disc.centre, disc.radius, _GREEN)
        for radii in (*ZONE_B, ZONE_C[1]):
            canvas.circle(disc.centre, radii * disc.radius, _GREY)
        inwards = 1 if disc.centre.real < scene.inside.shape[1] / 2 else -1
        for name, away in (("A", 1.5), ("B", 2.5), ("C", 4)):
            canvas.text(name, disc.centre + inwards * away * disc.radius, _WHITE)
    if scene.fovea is not None:
        canvas.lines([scene.fovea + scene.field_diameter / 60 * np.array([-1, 1]) * way for way in (1, 1j)], _GREEN)
    for segment in reversed(segments):
        across = 1j * tangents(segment.path) * segment.radii
        canvas.lines(
            [segment.path + across, segment.path - across], _COLOURS[segment.kind][min(segment.order or 3, 3) - 1]
        )
    for segment in segments[:_NUMBERED]:
        canvas.text(str(segment.number), segment.path[len(segment.path) * 2 // 3], _WHITE)
        if (narrowing := segment.narrowing) and segment.order == 1:
            canvas.circle(segment.path[narrowing.index], 2 * segment.radii.mean() + 4, _YELLOW)
            canvas.text(f"   -{narrowing.share:.0%}", segment.path[narrowing.index], _YELLOW)
    kinds = [None] if scene.votes is None else ["artery", "vein"]
    orders = ("1", "2", "other")
    key = [(f"{kind or 'order'} {o}", c) for kind in kinds for o, c in zip(orders, _COLOURS[kind], strict=True)]
    return canvas.finished(key)


class _Canvas:
    """Draws at the frame's positions, on a picture that is the right way round and not tiny."""

    def __init__(self, scene: Scene) -> None:
        picture = cv2.flip(scene.picture, 1) if scene.frame.mirrored else scene.picture
        self._mirror_at = picture.shape[1] - 1 if scene.frame.mirrored else None
        self._zoom = 1 if max(picture.shape) >= _LEAST_SIDE else 2
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        grey = cv2.convertScaleAbs(grey, alpha=190 / max(np.percentile(grey[::8, ::8], 99), 1))
        self._pixels = cv2.cvtColor(cv2.resize(grey, None, fx=self._zoom, fy=self._zoom), cv2.COLOR_GRAY2RGB)
        self._font = self._pixels.shape[1] / 1800

    def _placed(self, points: Array, bits: int = _BITS) -> Array:
        x = points.real if self._mirror_at is None else self._mirror_at - points.real
        return np.asarray(np.rint(((np.stack([x, points.imag], -1) + 0.5) * self._zoom - 0.5) * 2**bits), np.int32)

    def lines(self, paths: Sequence[Array], colour: Colour) -> None:
        thinned = [self._placed(np.append(path[:-1:3], path[-1])) for path in paths]
        cv2.polylines(self._pixels, thinned, False, colour, 1, cv2.LINE_AA, _BITS)

    def circle(self, centre: complex, radius: float, colour: Colour) -> None:
        self.lines([centre + radius * np.exp(2j * np.pi * np.linspace(0, 1, 361))], colour)

    def text(self, text: str, at: complex, colour: Colour) -> None:
        x, y = self._placed(np.array(at), 0).tolist()
        for ink, thickness in (((0, 0, 0), 3), (colour, 1)):
            cv2.putText(self._pixels, text, (x + 3, y - 3), 0, self._font, ink, thickness, cv2.LINE_AA)

    def finished(self, key: Sequence[tuple[str, Colour]]) -> bytes:
        """As JPEG, above a strip that holds the key and the notice."""
        line, width = round(45 * self._font), self._pixels.shape[1]
        strip = np.zeros((round(2.5 * line), width, 3), np.uint8)
        for place, (name, colour) in enumerate(key):
            cv2.putText(strip, name, (4 + place * width // 6, line), 0, self._font, colour, 1, cv2.LINE_AA)
        cv2.putText(strip, NOTICE, (4, 2 * line), 0, self._font, _GREY, 1, cv2.LINE_AA)
        settings = [cv2.IMWRITE_JPEG_QUALITY, 90]
        settings += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
        whole = cv2.cvtColor(np.vstack([self._pixels, strip]), cv2.COLOR_RGB2BGR)
        return cv2.imencode(".jpg", whole, settings)[1].tobytes()
