"""From a T1 scan or a grey matter map to its blocks and files."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from overread.arrays import Array
from overread.cases import Case
from overread.errors import CannotTrain, Rejected
from overread.fingerprints import alike
from overread.frozen.atlas import Atlas
from overread.frozen.guard import Guard
from overread.frozen.steps import Take
from overread.measuring import named_scalars
from overread.modalities.brain import BRAIN, CHECK, TISSUES, VOLUME_SUFFIXES, BrainOptions, drawing
from overread.modalities.brain.grey_maps import as_grey_map
from overread.modalities.brain.grids import MNI, WORK, resample
from overread.modalities.brain.normalising import near_brain, normalise
from overread.modalities.brain.outputs import scan_files
from overread.modalities.brain.regions import regional_ml
from overread.modalities.brain.registration import pull
from overread.modalities.brain.template import as_vector
from overread.modalities.brain.views import explain, smoothed, view
from overread.modalities.brain.volumes import Volume, nifti, read_volume
from overread.modality import Options, Prepared

__all__ = ["conditions", "duplicates", "explain", "guard", "measure", "mismatch", "preprocess", "view"]

_SAME_BRAIN = 0.7  # a correlation
_SAME_CONTRAST = 0.03  # how far grey_to_white may lie from that of the nearest confirmed scan
_IS_MAP = CHECK.index("is_map")
_KINDS = ("T1 scans", "grey matter maps")


def preprocess(case: Case, options: BrainOptions) -> Prepared:
    """Of several series, the first that passes is measured. If none does, the likeliest one's fault is told."""
    faults = []
    for volume in _volumes(case):
        try:
            if isinstance(volume, Rejected):
                raise volume
            grey_map = as_grey_map(volume)
            return _of_map(volume, *grey_map, options) if grey_map else _of_scan(volume, options)
        except Rejected as rejected:
            faults.append(rejected.with_traceback(None))
    raise faults[0]


def _volumes(case: Case) -> Iterator[Volume | Rejected]:
    if not case.files:
        raise case.rejection("no-file", "a brain model reads a scan, not a row of numbers.")
    if any(file.name.lower().endswith((*VOLUME_SUFFIXES, ".img")) for file in case.files):
        yield read_volume(case.files)
    else:
        from overread.modalities.brain.series import read_series  # pydicom takes a while to import

        yield from read_series(case.files)


def _of_scan(volume: Volume, options: BrainOptions) -> Prepared:
    scan, near = normalise(volume), near_brain()
    corrected = scan.image / scan.brightness.field / np.float32(scan.brightness.levels[2])
    whole = pull(corrected * scan.tissues.sum(axis=0), WORK, scan.matches, near)
    modulated = scan.warped * (scan.warp.jacobian * np.float32(scan.scale))
    fluid, grey, white = scan.tissues.sum(axis=(1, 2, 3), dtype=float) * WORK.voxel_ml * scan.scale
    regions = np.nansum([regional_ml(each, tissue) for each, tissue in zip(modulated, TISSUES, strict=True)], axis=0)
    levels = scan.brightness.levels
    arrays = {
        "volumes": np.array([fluid + grey + white, grey + white, fluid, grey, white, *regions]),
        "check": np.array([scan.match, 0, volume.grid.voxel_mm.max(), levels[1] / levels[2]]),
        "grey": as_vector(modulated[1], WORK),
        "white": as_vector(modulated[2], WORK),
        "whole": as_vector(whole, WORK),
    }
    files = scan_files(volume, scan, np.array([*modulated, whole]), options.voxel_mm)
    return Prepared(arrays, {"check.png": drawing.check_scan(corrected, scan.tissues, whole), **files})


def _of_map(volume: Volume, grey: Array, match: float, options: BrainOptions) -> Prepared:
    regions, nothing, target = regional_ml(grey, "grey"), np.empty(0, np.float32), MNI[options.voxel_mm]
    arrays = {
        "volumes": np.array([np.nan, np.nan, np.nan, np.nansum(regions), np.nan, *regions]),
        "check": np.array([match, 1, volume.grid.voxel_mm.max(), np.nan]),
        "grey": as_vector(grey, WORK),
        "white": nothing,
        "whole": nothing,
    }
    gaps = (name for name, value in named_scalars(BRAIN, arrays).items() if value is None)
    missing = dict.fromkeys(gaps, "a grey matter map does not show it.")
    files = {"check.png": drawing.check_map(grey), "grey_matter.nii.gz": nifti(resample(grey, WORK, target), target)}
    return Prepared(arrays, files, missing)


def measure(block: str, arrays: Mapping[str, Array], options: Options) -> Array:
    if block == "fingerprint":  # the folds of the cortex, which no two people share
        return np.asarray(smoothed(arrays["grey"], 4) - smoothed(arrays["grey"], 8))[::17]
    return arrays[block]


def duplicates(blocks: Mapping[str, Array]) -> Array:
    """Two scans of one person count too."""
    prints = blocks["fingerprint"]
    return alike(prints - prints.mean(axis=0), (), _SAME_BRAIN)


def conditions(blocks: Sequence[Mapping[str, Array]]) -> dict[str, Any]:
    """Another program's maps differ from Overread's own by more than most illnesses do."""
    is_map = np.array([each["check"][_IS_MAP] > 0 for each in blocks])
    if 0 < is_map.sum() < len(is_map):
        counts = f"{(~is_map).sum()} {_KINDS[0]} and {is_map.sum()} {_KINDS[1]}"
        raise CannotTrain(f"The cohort mixes {counts}, and a model would learn their difference. Give one kind.")
    return {"is_map": bool(is_map.any())}


def mismatch(conditions: Mapping[str, Any], blocks: Mapping[str, Array]) -> str | None:
    if conditions["is_map"] == (blocks["check"][_IS_MAP] > 0):
        return None
    return f"the model was trained on {_KINDS[conditions['is_map']]}. Give the same kind, made in the same way."


def guard(blocks: Sequence[Mapping[str, Array]]) -> Guard | None:
    """Another sequence moves the border between grey and white matter, by enough to look like an illness."""
    contrast = Take(np.array([CHECK.index("grey_to_white")]))
    seen = contrast(np.array([each["check"] for each in blocks], float))
    reason = (
        "Its contrast between grey and white matter is that of no confirmed scan. "
        "It seems to come from another scanner or sequence, for which the model has not been validated."
    )
    return None if np.isnan(seen).any() else Guard("check", contrast, Atlas(seen, _SAME_CONTRAST), 0.5, reason)
