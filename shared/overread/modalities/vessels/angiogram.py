"""Look at an X-ray angiogram: pick its best-filled frame, and segment the dark, tubular shadows in it."""

import cv2
import numpy as np

from overread.arrays import Array
from overread.modalities.vessels.field import Frame, fit_within
from overread.modalities.vessels.inputs import X_RAY, Source
from overread.modalities.vessels.scene import Scene

_LONGEST_SIDE, _SEARCH_SIDE = 1536, 256
_WIDEST = 1 / 13  # a vessel's diameter, in sides of the picture
_SHORTEST_TREE = 1 / 6
_LEAST_DEPTH = 0.04  # the share of the light that a filled vessel takes
# Of the strongest edges, the share that must be vessel walls. A face or a scan has most of its edges elsewhere.
_LEAST_EXPLAINED = 0.5


def look_at_angiogram(source: Source, wanted_frame: int | None) -> Scene:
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
    mask, clarity = _segment(grey, inside)
    vessels = frame.cut(source.mask.vessels).astype(np.float32) / 255 if source.mask else mask.astype(np.float32)
    is_x_ray = source.dicom_modality in X_RAY
    if not source.mask and not (mask.any() and (is_x_ray or _explained(grey, mask, inside) > _LEAST_EXPLAINED)):
        if is_x_ray:
            raise source.rejection("no-vessels", "no filled vessel was found. Give a run that shows the contrast.")
        cause = "this looks like neither a fundus photo nor an angiogram. Give one of those, with dark vessels."
        raise source.rejection("wrong-kind-of-image", cause)
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    return Scene(frame, picture, inside, max(grey.shape), vessels, clarity, cine_frame=number)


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
    black = np.pad(grey <= 8, 4, constant_values=True).astype(np.uint8)
    wide = cv2.morphologyEx(black, cv2.MORPH_OPEN, np.ones((round(_WIDEST * max(grey.shape)) | 1,) * 2, np.uint8))
    return np.asarray(cv2.dilate(wide, np.ones((9, 9), np.uint8))[4:-4, 4:-4] == 0)


def _shadows(grey: Array) -> tuple[Array, Array]:
    """How much darker each pixel is than its surroundings, and how much of that is shaped like a tube."""
    side = max(grey.shape)
    finest = max(1.0, side / 512)
    density = np.log(grey.astype(np.float32) + 20)
    calm = cv2.GaussianBlur(density, (0, 0), finest)
    window = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(_WIDEST * side) | 1,) * 2)
    depth = cv2.morphologyEx(calm, cv2.MORPH_BLACKHAT, window)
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
    """The mask, and from 0 to 1 how far the vessels stand out of the background."""
    if not inside.any():
        return inside, 0.0
    depth, ridges = _shadows(grey)
    ridges *= inside
    strong, noise = np.percentile(ridges[inside], [99.8, 60])
    faint = (ridges > max(0.16 * strong, 3 * noise, _LEAST_DEPTH / 2)).astype(np.uint8)
    _, regions, stats, _ = cv2.connectedComponentsWithStats(faint)
    kept = np.zeros(len(stats), bool)
    kept[regions[ridges > max(0.55 * strong, 5 * noise, _LEAST_DEPTH)]] = True
    kept &= np.hypot(*stats[:, 2:4].T) > _SHORTEST_TREE * max(grey.shape)
    kept[0] = False
    cores = kept[regions].astype(np.uint8)
    # A core is narrower than its vessel, which reaches out to half of its depth.
    near = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(max(grey.shape) / 80) | 1,) * 2)
    floor = cv2.dilate(depth * cores, near)
    mask = (floor > 0) & (depth > 0.5 * floor) | (cores > 0) & (depth > 0.2 * floor)
    mask = cv2.medianBlur((mask & inside).astype(np.uint8), 3) > 0
    if not mask.any() or mask.all():
        return np.zeros_like(mask), 0.0
    return mask, float(np.clip(1 - depth[~mask].mean() / depth[mask].mean(), 0, 1))


def _explained(grey: Array, mask: Array, inside: Array) -> float:
    level = cv2.GaussianBlur(np.log(grey.astype(np.float32) + 20), (0, 0), max(grey.shape) / 340)
    edges = (cv2.Sobel(level, -1, 1, 0) ** 2 + cv2.Sobel(level, -1, 0, 1) ** 2) * inside
    reach = np.ones((round(max(grey.shape) / 60) | 1,) * 2, np.uint8)
    return float(edges[cv2.dilate(mask.astype(np.uint8), reach) > 0].sum() / edges.sum())
