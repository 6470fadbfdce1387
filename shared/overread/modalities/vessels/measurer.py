"""From a fundus photo or an angiogram to its blocks and pictures."""

from collections.abc import Mapping

import cv2
import numpy as np

from overread.arrays import Array
from overread.cases import Case
from overread.errors import Rejected
from overread.fingerprints import alike
from overread.modalities.vessels import CHECK, GEOMETRY, LENGTHS, VesselOptions, drawing, quality, tables
from overread.modalities.vessels.angiogram import look_at_angiogram
from overread.modalities.vessels.field import smooth_inside
from overread.modalities.vessels.fundus import look_at_fundus
from overread.modalities.vessels.inputs import X_RAY, Source, read_source
from overread.modalities.vessels.scene import Scene
from overread.modalities.vessels.summaries import summarise
from overread.modalities.vessels.tiles import tiles
from overread.modalities.vessels.tracing import trace
from overread.modalities.vessels.views import explain, view, view_names
from overread.modality import Prepared

__all__ = ["duplicates", "explain", "preprocess", "view", "view_names"]

_THUMBNAIL = (64, 64)
_SAME_PICTURE = 0.8  # a correlation


def preprocess(case: Case, options: VesselOptions) -> Prepared:
    source = read_source(case)
    scene = _look(source, options)
    segments, skeleton = trace(scene, source.mask)
    if not segments:
        raise source.rejection("no-vessels", "no vessel is long enough to measure. Give a picture that shows more.")
    um_per_px = options.um_per_px or source.um_per_px
    summary = summarise(scene, segments, skeleton, um_per_px)
    arrays = {
        "check": summary.block(CHECK),
        "geometry": summary.block(GEOMETRY),
        "lengths": summary.block(LENGTHS),
        "segments": tables.segment_block(scene, segments),
        "thumbnail": _thumbnail(scene),
    }
    arrays |= tiles(scene).arrays if options.backbone else {}
    pictures = {
        "overlay.jpg": drawing.overlay(scene, segments),
        **drawing.masks(scene, source.mask),
        "segments.csv": tables.segments_csv(scene, segments, um_per_px),
        "paths.geojson": tables.paths_geojson(scene, segments),
    }
    if scene.is_angiogram:
        pictures["profiles.csv"] = tables.profiles_csv(scene, segments, um_per_px)
    return Prepared(arrays, pictures, summary.missing)


def _look(source: Source, options: VesselOptions) -> Scene:
    """Left to itself, a picture in colour is a fundus photo, and a grey one is an angiogram unless it shows a disc."""
    is_x_ray = source.dicom_modality in X_RAY
    if options.image == "fundus" and is_x_ray:
        raise quality.not_a_fundus(source)
    if options.image == "angiogram" or is_x_ray:
        return look_at_angiogram(source, options.frame, certain=True)
    in_colour = source.frames.ndim == 4 and not quality.is_grey(source.frames[0])
    if options.image == "fundus" or in_colour or source.disc or source.dicom_modality in ("OP", "XC"):
        return look_at_fundus(source)
    try:
        if (red_free := look_at_fundus(source)).disc:
            return red_free
    except Rejected as rejected:
        if rejected.code == "too-blurred" and len(source.frames) == 1:
            raise
    return look_at_angiogram(source, options.frame, certain=False)


def _thumbnail(scene: Scene) -> Array:
    """The field's fine detail. Lighting and the field's edge are left out, as all of a camera's photos share them."""
    left, top, width, height = cv2.boundingRect(scene.inside.astype(np.uint8))
    green, inside = (
        cv2.resize(
            each[top : top + height, left : left + width].astype(np.float32), _THUMBNAIL, None, 0, 0, cv2.INTER_AREA
        )
        for each in (scene.picture[..., 1], scene.inside)
    )
    core = cv2.erode((inside > 0.9).astype(np.uint8), np.ones((5, 5), np.uint8), borderValue=(0,)) > 0
    detail = (smooth_inside(green, core, 0.7) - smooth_inside(green, core, 1.4)) * core
    return np.asarray(np.tanh(detail / (2 * abs(detail).mean() + 1e-6)))  # or the disc would outweigh the vessels


def duplicates(blocks: Mapping[str, Array]) -> Array:
    """Mirrored copies count too."""
    return alike(blocks["thumbnail"], [blocks["thumbnail"][..., ::-1]], _SAME_PICTURE)
