"""Look at an X-ray angiogram: pick its best-filled frame, and segment the dark, tubular shadows in it."""

import cv2
import numpy as np

from overread.arrays import Array, probability
from overread.modalities.vessels.field import Frame, fit_within, local_contrast, resize
from overread.modalities.vessels.inputs import Source
from overread.modalities.vessels.networks import log_odds
from overread.modalities.vessels.scene import Scene
from overread.modalities.vessels.thinning import thinned

_LONGEST_SIDE, _SEARCH_SIDE = 1536, 256
_WIDEST = 1 / 13  # a vessel's diameter, in sides of the picture
_SHORTEST_TREE = 1 / 6
_LEAST_DEPTH = 0.04  # the share of the light that a filled vessel takes
# Clutter is the strength of what is no vessel, against the vessels'. A face or a scan has much of it,
# and so has a frame without contrast. A picture that is not known to be an angiogram must be clearer.
_MOST_CLUTTER, _MOST_CLUTTER_IN_DOUBT = 0.55, 0.4
_PLAIN = 0.15  # clutter under which there is nothing else in the picture
_LEAST_AGREEMENT = 0.75
_RETINAL_DIAMETER_PX, _RETINAL_FIELD_PX = 6, 640
_LEAST_SLENDER = 15  # the largest tree's extent, in its greatest widths


def look_at_angiogram(source: Source, wanted_frame: int | None, certain: bool) -> Scene:
    """`certain` is whether DICOM or the user says that this is an angiogram."""
    count = len(source.frames)
    if wanted_frame and wanted_frame > count:
        raise source.rejection("no-such-frame", f"there is no frame {wanted_frame}. Choose one from 1 to {count}.")
    number = wanted_frame or best_filled(source.frames) + 1
    whole = _grey(source.frames[number - 1])
    grey = fit_within(whole, _LONGEST_SIDE) if max(whole.shape) > _LONGEST_SIDE else whole
    frame = Frame(source.size, (grey.shape[1], grey.shape[0]), (slice(0, None), slice(0, None)))
    inside = _exposed(grey)
    if source.mask and not inside.any():
        inside = ~inside
    mask, clutter = _segment(grey, inside)
    vessels = frame.cut(source.mask.vessels).astype(np.float32) / 255 if source.mask else mask.astype(np.float32)
    if not source.mask:
        if certain and clutter > _MOST_CLUTTER:
            raise source.rejection("no-vessels", "no filled vessel stands out. Give a run that shows the contrast.")
        if not certain and (clutter > _MOST_CLUTTER_IN_DOUBT or not _is_vascular(grey, mask, inside, clutter)):
            cause = (
                "this looks like neither a fundus photo nor an angiogram with dark vessels. "
                "If it is one, say which with the option image=fundus or image=angiogram."
            )
            raise source.rejection("wrong-kind-of-image", cause)
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    return Scene(frame, picture, inside, max(grey.shape), vessels, 1 - clutter, cine_frame=number)


def best_filled(frames: Array) -> int:
    """The index of the frame whose tubular shadows hold the most contrast."""
    if len(frames) == 1:
        return 0
    fillings = []
    for frame in frames:
        small = fit_within(_grey(frame), _SEARCH_SIDE)
        ridges = _shadows(small)[1][_exposed(small)]
        fillings.append(np.sqrt(np.maximum(ridges - _LEAST_DEPTH, 0)).sum())  # the root favours extent over depth
    return int(np.argmax(fillings))


def _grey(frame: Array) -> Array:
    return cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if frame.ndim == 3 else frame


def _exposed(grey: Array) -> Array:
    """All but the black that surrounds the picture."""
    black = np.pad(grey <= 8 + min(np.percentile(grey[::4, ::4], 2), 20), 4, constant_values=True).astype(np.uint8)
    wide = cv2.morphologyEx(black, cv2.MORPH_OPEN, np.ones((round(_WIDEST * max(grey.shape)) | 1,) * 2, np.uint8))
    return np.asarray(cv2.dilate(wide, np.ones((9, 9), np.uint8))[4:-4, 4:-4] == 0)


def _density(grey: Array) -> Array:
    """Shadows multiply, so they add up in the logarithm. The offset keeps the noise of dark parts small."""
    return np.asarray(np.log(grey.astype(np.float32) + 20))


def _shadows(grey: Array) -> tuple[Array, Array]:
    """How much darker each pixel is than its surroundings, and how much of that is shaped like a tube."""
    side = max(grey.shape)
    finest = max(1.0, side / 512)
    density = _density(grey)
    calm = cv2.GaussianBlur(density, (0, 0), finest)
    window = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(_WIDEST * side) | 1,) * 2)
    rim = len(window)  # black, so that a collimator's band along the border is an edge and no shadow
    depth = cv2.morphologyEx(np.pad(calm, rim), cv2.MORPH_BLACKHAT, window)[rim:-rim, rim:-rim]
    tubes = np.zeros_like(depth)
    for sigma in np.geomspace(1.3 * finest, _WIDEST * side / 4, 5):
        level = cv2.GaussianBlur(density, (0, 0), sigma)
        xx, yy, xy = (cv2.Sobel(level, -1, *order, scale=1 / 4) for order in ((2, 0), (0, 2), (1, 1)))
        mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
        slope = np.hypot(*(cv2.Sobel(level, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1))))
        # Curvature across, less that along (a blob has both) and less the slope (an edge has that).
        tube = sigma**2 * (mean + spread - 0.5 * np.maximum(mean - spread, 0)) - 0.5 * sigma * slope
        np.maximum(tubes, 2 * tube, out=tubes)
    return depth, np.minimum(tubes, depth)


def _segment(grey: Array, inside: Array) -> tuple[Array, float]:
    """The mask, and its clutter from 0 to 1."""
    if not inside.any():
        return inside, 1.0
    depth, ridges = _shadows(grey)
    ridges *= inside
    strong, noise = np.percentile(ridges[inside], [99.8, 60])
    faint = (ridges > max(0.22 * strong, 3 * noise, _LEAST_DEPTH / 2)).astype(np.uint8)
    _, regions, stats, _ = cv2.connectedComponentsWithStats(faint)
    kept = np.zeros(len(stats), bool)
    kept[regions[ridges > max(0.55 * strong, 5 * noise, _LEAST_DEPTH)].astype(int)] = True
    kept &= np.hypot(*stats[:, 2:4].T) > _SHORTEST_TREE * max(grey.shape)
    kept[0] = False
    cores = kept[regions.astype(int)].astype(np.uint8)
    # A core is narrower than its vessel, which reaches out to half of its depth.
    near = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(max(grey.shape) / 80) | 1,) * 2)
    floor = cv2.dilate(depth * cores, near)
    mask = (floor > 0) & (depth > 0.5 * floor) | (cores > 0) & (
        depth > 0.7 * cv2.dilate(depth, np.ones((3, 3), np.uint8))
    )
    mask = cv2.medianBlur((mask & inside).astype(np.uint8), 3) > 0
    wide = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(max(grey.shape) / 50) | 1,) * 2)
    elsewhere = inside & (cv2.dilate(mask.astype(np.uint8), wide) == 0)
    if not mask.any() or not elsewhere.any():
        return mask, 1.0
    level = cv2.GaussianBlur(_density(grey), (0, 0), max(grey.shape) / 340)
    bright = cv2.morphologyEx(level, cv2.MORPH_TOPHAT, wide)
    rivals = max(np.percentile(bright[inside], 99.5), np.percentile(ridges[elsewhere], 99))
    return mask, float(min(1, rivals / max(np.percentile(ridges[mask], 90), 1e-6)))


def _is_vascular(grey: Array, mask: Array, inside: Array, clutter: float) -> bool:
    """Whether the shadows are slender, and have the two even walls that the retinal network knows. Hair has not."""
    _, regions, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    largest = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    depths = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 5)
    if np.hypot(*stats[largest, 2:4]) < _LEAST_SLENDER * 2 * depths[regions == largest].max():
        return False
    if clutter < _PLAIN:
        return True
    centrelines = thinned(mask)[1:-1, 1:-1]
    side = round(max(grey.shape) * min(1.5, _RETINAL_DIAMETER_PX / (2 * float(np.median(depths[centrelines])))))
    small, lit = (fit_within(each, side) for each in (grey, inside.astype(np.uint8)))
    contrast, _ = local_contrast(cv2.cvtColor(small, cv2.COLOR_GRAY2RGB), lit > 0, _RETINAL_FIELD_PX)
    chances = resize(probability(log_odds("vessels", contrast)[0]), (grey.shape[1], grey.shape[0]))
    return bool(chances[centrelines].mean() > _LEAST_AGREEMENT)
