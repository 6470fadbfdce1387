"""Segments as rows: for people in CSV, and for learning as one array."""

from collections.abc import Sequence

import numpy as np
from pydantic_core import to_json

from overread.arrays import Array
from overread.modalities.vessels import GROUPS, SEGMENT_COLUMNS, SEGMENT_ROWS
from overread.modalities.vessels.curves import arc_lengths
from overread.modalities.vessels.scene import Scene
from overread.modalities.vessels.tracing import Segment
from overread.results import NOTICE
from overread.spreadsheets import measured_csv


def features_of(segment: Segment, unit: float, suffix: str = "dd") -> dict[str, float]:
    """A segment's geometry, with lengths in a `unit` of so many of the frame's pixels."""
    shape = segment.shape
    return {
        f"length_{suffix}": shape.length / unit,
        f"diameter_{suffix}": shape.diameter / unit,
        "straightness": shape.straightness,
        "beading": shape.beading,
        f"path_amplitude_{suffix}": shape.path.amplitude / unit,
        f"path_frequency_per_{suffix}": shape.path.frequency * unit,
        "path_tortuosity": shape.path.tortuosity,
        f"radius_amplitude_{suffix}": shape.radius.amplitude / unit,
        f"radius_frequency_per_{suffix}": shape.radius.frequency * unit,
        "radius_tortuosity": shape.radius.tortuosity,
        f"tortuosity_density_per_{suffix}": shape.tortuosity_density * unit,
        "branching_angle_deg": segment.branching_angle_deg,
    }


def segment_block(scene: Scene, segments: Sequence[Segment]) -> Array:
    """The longest segments of the four groups, padded with NaN."""
    block = np.full((SEGMENT_ROWS, len(SEGMENT_COLUMNS)), np.nan, np.float32)
    if scene.disc:
        for row, segment in zip(block, (segment for segment in segments if segment.group), strict=False):
            values = features_of(segment, 2 * scene.disc.radius) | {"group": GROUPS.index(segment.group)}
            row[:] = [values[name] for name in SEGMENT_COLUMNS]
    return block


def segments_csv(scene: Scene, segments: Sequence[Segment], um_per_px: float | None) -> bytes:
    zoom = scene.frame.zoom
    units = {"px": zoom, "dd": 2 * scene.disc.radius if scene.disc else np.nan, "um": zoom / (um_per_px or np.nan)}
    rows = []
    for segment in segments:
        row: dict[str, object] = {
            "segment": segment.number,
            "kind": segment.kind,
            "order": segment.order,
            "group": segment.group,
            "parent": segment.parent,
        }
        places = {"start": 0, "end": -1} | ({"narrowest": segment.narrowing.index} if segment.narrowing else {})
        for name, place in zip(places, scene.frame.to_source(segment.path[list(places.values())]), strict=True):
            row |= {f"{name}_x_px": place.real, f"{name}_y_px": place.imag}
        if narrowing := segment.narrowing:
            row |= {f"narrowest_diameter_{suffix}": narrowing.diameter / units[suffix] for suffix in ("px", "um")}
            row["narrowing"] = narrowing.share
        for suffix, unit in units.items():
            row |= features_of(segment, unit, suffix)
        rows.append(row | {"measured_share": segment.measured.mean(), "notice": NOTICE})
    return measured_csv(list(rows[0]), (row.values() for row in rows))


def paths_geojson(scene: Scene, segments: Sequence[Segment]) -> bytes:
    """Each segment's centre line. GeoJSON counts pixels from the first one's corner."""
    features = []
    for segment in segments:
        path = scene.frame.to_source(np.append(segment.path[:-1:4], segment.path[-1])) + (0.5 + 0.5j)
        line = {"type": "LineString", "coordinates": np.column_stack([path.real, path.imag]).round(1).tolist()}
        features.append({"type": "Feature", "geometry": line, "properties": {"segment": segment.number}})
    return to_json({"type": "FeatureCollection", "notice": NOTICE, "features": features})


def profiles_csv(scene: Scene, segments: Sequence[Segment], um_per_px: float | None) -> bytes:
    """Each segment's diameter at every pixel of its length. It is empty where the walls cannot be seen."""
    rows = []
    for segment in segments:
        path = scene.frame.to_source(segment.path)
        diameters = np.where(segment.measured, 2 * segment.radii / scene.frame.zoom, np.nan)
        columns = (arc_lengths(path), path.real, path.imag, diameters, diameters * (um_per_px or np.nan))
        rows += [[segment.number, *values, NOTICE] for values in np.transpose(columns).tolist()]
    return measured_csv(["segment", "along_px", "x_px", "y_px", "diameter_px", "diameter_um", "notice"], rows)
