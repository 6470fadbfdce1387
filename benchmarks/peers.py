"""What a peer takes to measure one case, without its start-up. Each runs in an environment of its own."""

import io
import json
import os
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

import overread
from overread_cli.stack.processes import ONE_THREAD

_SAMPLE = 3


def _output(python: str, script: str, *arguments: object, **env: str) -> bytes:
    command = [python, Path(__file__).with_name(script), *map(str, arguments)]
    return subprocess.run(command, env=os.environ | env, capture_output=True, check=True).stdout


def histomicstk(python: str, pictures: Sequence[Path]) -> np.ndarray:
    """The mean CPU seconds to segment, those in all, and the nuclei."""
    lines = _output(python, "cytology_histomicstk.py", pictures[0], *pictures, **ONE_THREAD)
    return np.loadtxt(io.BytesIO(lines))[1:].mean(axis=0)  # the first run warms up


def pvbm(python: str, numbers: dict[str, float], arteries_veins: Path | str) -> dict[str, float]:
    """CPU seconds for its `geometry` and its `equivalents`, given Overread's masks and disc."""
    disc = (numbers["disc_x_px"], numbers["disc_y_px"], numbers["disc_diameter_px"] / 2)
    return json.loads(_output(python, "vessels_pvbm.py", arteries_veins, *map(round, disc)).splitlines()[-1])


def antspyx(python: str, scan: Path, brain_mask: bytes, voxel_mm: int = 2) -> list[float]:
    """Seconds on the clock, and CPU seconds."""
    from overread.modalities.brain.grids import MNI, WORK, resample
    from overread.modalities.brain.template import template
    from overread.modalities.brain.volumes import nifti

    with TemporaryDirectory() as folder:
        mask, fixed = Path(folder, "mask.nii.gz"), Path(folder, "template.nii.gz")
        mask.write_bytes(brain_mask)
        fixed.write_bytes(nifti(resample(template().t1, WORK, MNI[voxel_mm]), MNI[voxel_mm]))
        return [float(each) for each in _output(python, "brain_antspyx.py", scan, mask, fixed).split()[-2:]]


def _a_field(python: str, fields: Sequence[Path]) -> float:
    return float(histomicstk(python, fields[:: len(fields) // _SAMPLE + 1])[1])


def _a_fundus(python: str, photos: Sequence[Path]) -> float:
    seconds = []
    with TemporaryDirectory() as folder:
        for photo in photos[:: len(photos) // _SAMPLE + 1]:
            if (measured := overread.measure("vessels", photo)).scalars.get("disc_x_px"):
                (masks := Path(folder, "masks.png")).write_bytes(measured.pictures["arteries_veins.png"])
                seconds.append(pvbm(python, measured.scalars, masks)["geometry"])
    return float(np.mean(seconds))


def _a_scan(python: str, scans: Sequence[Path]) -> float:
    return antspyx(python, scans[0], overread.measure("brain", scans[0]).pictures["brain_mask.nii.gz"])[0]


class Peer(NamedTuple):
    option: str
    seconds_a_case: Callable[[str, Sequence[Path]], float]


PEERS = {
    "cytology": Peer("histomicstk", _a_field),
    "vessels": Peer("pvbm", _a_fundus),
    "brain": Peer("antspyx", _a_scan),
}
