"""A picture's named numbers, each with a value or the reason that it has none."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from overread.arrays import Array
from overread.modalities.vessels import CHECK, FEATURES, GEOMETRY, GROUPS, LENGTHS, OWN_DISC, indices
from overread.modalities.vessels.scene import Scene
from overread.modalities.vessels.tables import features_of
from overread.modalities.vessels.tracing import Segment

_LEAST_TRUNKS = 4
_LEAST_ZONE_IN_VIEW = 0.6
_LEAST_FORKS = 3
_NO_DISC = f"no optic disc was found; give its place in a file that ends in {OWN_DISC}"
_NO_KINDS = "arteries cannot be told from veins here; draw them in red and blue in the mask"
_NO_SCALE = "the scale is unknown; give it as the option um_per_px"
_FUNDUS_ONLY, _ANGIOGRAM_ONLY = "only a fundus photo has this", "only an angiogram has this"


@dataclass
class Summary:
    """A text in place of a number is the reason that it is missing."""

    entries: dict[str, float | str] = field(default_factory=dict)

    def block(self, names: Sequence[str]) -> Array:
        return np.array([np.nan if isinstance(value := self.entries[name], str) else value for name in names], float)

    @property
    def missing(self) -> dict[str, str]:
        return {name: why for name in (*CHECK, *GEOMETRY, *LENGTHS) if isinstance(why := self.entries[name], str)}


def summarise(scene: Scene, segments: list[Segment], skeleton: Array, um_per_px: float | None) -> Summary:
    no_disc = _FUNDUS_ONLY if scene.is_angiogram else _NO_DISC
    no_kinds = _FUNDUS_ONLY if scene.is_angiogram else _NO_KINDS if scene.votes is None else None
    unit: float | str = 2 * scene.disc.radius if scene.disc else no_disc
    entries = _checks(scene, no_disc) | {"um_per_px": um_per_px or _NO_SCALE, "segments": len(segments)}
    entries["density"] = float((scene.vessels[scene.inside] > 0.5).mean())
    entries["fractal_dimension"] = indices.fractal_dimension(skeleton, scene.field_diameter)
    lengths = {"disc_diameter": unit}  # in the frame's pixels

    for group in (*GROUPS, "all"):
        members = [segment for segment in segments if group in ("all", segment.group)]
        empty = no_kinds or ("no vessel of this group was traced" if scene.disc else no_disc)
        rows = [features_of(segment, np.nan if isinstance(unit, str) else unit) for segment in members]
        for name in FEATURES:
            why = empty if not members else no_disc if name.endswith("_dd") and not scene.disc else "nothing swings"
            entries[f"{group}_{name}"] = _mean([row[name] for row in rows], members, why)
        lengths[f"{group}_diameter"] = _mean([segment.shape.diameter for segment in members], members, empty)

    for name, kind in (("arterioles", "artery"), ("venules", "vein"), ("all", None)):
        forks = [s for s in segments if kind in (None, s.kind) and np.isfinite(s.branching_angle_deg)]
        few = f"fewer than {_LEAST_FORKS} forks were traced" if scene.disc or scene.is_angiogram else no_disc
        angles = [fork.branching_angle_deg for fork in forks]
        entries[f"{name}_branching_angle_deg"] = (kind and no_kinds) or (
            _mean(angles, forks, few) if len(forks) >= _LEAST_FORKS else few
        )

    for name, kind in (("crae", "artery"), ("crve", "vein")):
        lengths[name], entries[f"{name}_vessels"] = _equivalent(scene, segments, kind, no_kinds)
        entries[f"{name}_dd"] = _ratio(lengths[name], unit)
    entries["avr"] = _ratio(lengths["crae"], lengths["crve"])

    narrowings = [segment.narrowing for segment in segments if segment.narrowing and segment.order == 1]
    worst = max(narrowings, key=lambda narrowing: narrowing.share, default=None)
    unmeasured = "no first-order vessel could be measured" if scene.is_angiogram else _ANGIOGRAM_ONLY
    entries["greatest_narrowing"] = worst.share if worst else unmeasured
    lengths["narrowest_diameter"] = worst.diameter if worst else unmeasured

    for name, length in lengths.items():
        entries[f"{name}_px"] = _ratio(length, scene.frame.zoom)
        entries[f"{name}_um"] = _ratio(length, scene.frame.zoom / um_per_px if um_per_px else _NO_SCALE)
    return Summary(entries)


def _checks(scene: Scene, no_disc: str) -> dict[str, float | str]:
    no_fovea = _FUNDUS_ONLY if scene.is_angiogram else "the fovea is out of view or cannot be made out"
    entries: dict[str, float | str] = {
        "quality": scene.quality,
        "is_angiogram": scene.is_angiogram,
        "field_diameter_px": scene.field_diameter / scene.frame.zoom,
        "frame": scene.cine_frame or _ANGIOGRAM_ONLY,
    }
    places = {}
    for name, point, why in (("disc", scene.disc and scene.disc.centre, no_disc), ("fovea", scene.fovea, no_fovea)):
        if point is None:
            entries |= dict.fromkeys((f"{name}_x_px", f"{name}_y_px", "is_right_eye"), why)
        else:
            places[name] = complex(scene.frame.to_source(np.array(point)))
            entries |= {f"{name}_x_px": places[name].real, f"{name}_y_px": places[name].imag}
    if len(places) == 2:
        nasal = places["disc"] - places["fovea"]
        level = abs(nasal.real) > abs(nasal.imag)
        entries["is_right_eye"] = nasal.real > 0 if level else "the disc lies above or below the fovea, not beside it"
    return entries


def _mean(values: Sequence[float], segments: Sequence[Segment], why_none: str) -> float | str:
    """Weighted by area, so that a twig that comes or goes hardly moves it."""
    known = np.isfinite(values)
    weights = np.array([segment.shape.length * segment.shape.diameter for segment in segments])
    return float(np.average(np.array(values)[known], weights=weights[known])) if known.any() else why_none


def _ratio(above: float | str, below: float | str) -> float | str:
    return above if isinstance(above, str) else below if isinstance(below, str) else above / below


def _equivalent(
    scene: Scene, segments: list[Segment], kind: str, no_kinds: str | None
) -> tuple[float | str, float | str]:
    """CRAE or CRVE, and the number of vessels that it rests on."""
    if no_kinds or not scene.disc:
        return no_kinds or _NO_DISC, no_kinds or _NO_DISC
    diameters = indices.zone_b_diameters((segment for segment in segments if segment.kind == kind), scene.disc)
    if indices.zone_b_in_view(scene.disc, scene.inside) < _LEAST_ZONE_IN_VIEW:
        return "too much of zone B is out of view; centre the photo nearer to the disc", len(diameters)
    if len(diameters) < _LEAST_TRUNKS:
        plural = "arteries" if kind == "artery" else "veins"
        return f"fewer than {_LEAST_TRUNKS} {plural} were traced across zone B", len(diameters)
    return indices.knudtson_equivalent(diameters, indices.BRANCHING_COEFFICIENTS[kind]), len(diameters)
