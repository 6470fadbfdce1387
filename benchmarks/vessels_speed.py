"""Time all of `overread measure vessels` against PVBM's geometry alone, on one core.

    python3 -m venv pvbm && pvbm/bin/pip install PVBM
    python -m benchmarks.vessels_speed DATA pvbm/bin/python

Times are CPU seconds a photo. Neither side's start-up counts: the command is run on a folder of one photo
and on the whole folder, and the difference is shared among the other photos. PVBM is given our masks and disc.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.peers import pvbm

SIZES = {"565 x 584": ("drive/test/images", 1, 0.5), "3504 x 2336": ("hrf/original/images", 3, 0.2)}


def measure(photos: list[Path], folder: Path) -> tuple[list[dict], float, float]:
    """The command's results, its CPU seconds, and its largest process's peak memory in MB."""
    (folder / "in").mkdir(parents=True)
    for number, photo in enumerate(photos):
        shutil.copy(photo, folder / "in" / f"{number:03}{photo.suffix}")
    command = [sys.executable, "-m", "overread_cli", "measure", "vessels", folder / "in", "--out", folder, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        results = [json.loads(line) for line in process.stdout]
        usage = os.wait4(process.pid, 0)[2]
    return results, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda root: Path(root, "vessels"))
    parser.add_argument("pvbm_python")
    args = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for size, (place, repeats, target) in SIZES.items():
        photos = sorted((args.data / place).iterdir())
        with tempfile.TemporaryDirectory() as folder:
            _, first, _ = measure(photos[:1], Path(folder, "one"))
            results, total, peak = measure(photos[:1] + photos * repeats, Path(folder, "all"))
            with_disc = [r for r in results[1 : 1 + len(photos)] if r["measurements"].get("disc_x_px")]
            peer = [pvbm(args.pvbm_python, r["measurements"], r["artifacts"]["arteries_veins"]) for r in with_disc]
        ours = (total - first) / (len(results) - 1)
        geometry, equivalents = (np.mean([each[part] for each in peer]) for part in ("geometry", "equivalents"))
        print(f"{size}: Overread {ours:.2f} s ({first:.1f} s for a lone photo with start-up), {peak:.0f} MB")
        print(f"  PVBM's geometry {geometry:.2f} s: ratio {ours / geometry:.2f}, target {target}")
        print(f"  with its CRAE and CRVE {geometry + equivalents:.2f} s: ratio {ours / (geometry + equivalents):.2f}")


if __name__ == "__main__":
    main()
