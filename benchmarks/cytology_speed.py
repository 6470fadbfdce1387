"""Time cytology beside HistomicsTK, and check a 50-megapixel field's memory and seams.

    python -m benchmarks.cytology_speed DATA [HISTOMICSTK_PYTHON] [--large]

HISTOMICSTK_PYTHON is the interpreter of an environment that has `histomicstk`. Times are CPU seconds on one thread.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import overread
from benchmarks.peers import histomicstk

PERIOD, REPEATS = 1024, 7  # 7 x 7 mosaics are 51 megapixels


def mosaics(data: Path, folder: Path) -> list[Path]:
    """Three pictures of a megapixel, each of four MoNuSeg fields."""
    fields = [cv2.imread(path) for path in sorted(data.glob("cytology/monuseg/images/*.png"))]
    for number in range(3):
        a, b, c, d = fields[4 * number : 4 * number + 4]
        cv2.imwrite(folder / f"{number}.png", np.vstack([np.hstack([a, b]), np.hstack([c, d])]))
    return sorted(folder.glob("?.png"))


def beside_the_peer(paths: list[Path], peer: str | None) -> None:
    overread.measure("cytology", paths[0])
    start = time.process_time()
    counts = [overread.measure("cytology", path).scalars["nuclei"] for path in paths]
    ours = (time.process_time() - start) / len(paths)
    print(f"Overread: {ours:.2f} s a megapixel with all outputs, {np.mean(counts):.0f} nuclei")
    if peer:
        segmenting, whole, count = histomicstk(peer, paths)
        print(f"HistomicsTK: {whole:.2f} s, {segmenting:.2f} to segment, {count:.0f} nuclei: {whole / ours:.1f}x")


def large(path: Path, folder: Path) -> None:
    """The picture repeats, and the tiles' edges cross each repeat at another place. So all repeats must agree."""
    cv2.imwrite(folder / "large.tif", np.tile(cv2.imread(path), (REPEATS, REPEATS, 1)))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [
        sys.executable,
        "-m",
        "overread_cli",
        "measure",
        "cytology",
        folder / "large.tif",
        "--out",
        folder / "out",
    ]
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    table = pd.read_csv(folder / "out/large.table.csv")
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"51 megapixels: {len(table)} nuclei, {seconds:.0f} s, at most {after.ru_maxrss / 1024:.0f} MB")
    places = table[["x_px", "y_px"]].to_numpy()
    inner = places[((places > PERIOD) & (places < (REPEATS - 2) * PERIOD)).all(axis=1)]
    misses = KDTree(places).query(inner + PERIOD)[0]
    print(f"of {len(inner)} nuclei, {(misses > 1).sum()} are not found within a pixel in the next repeat")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("peer", nargs="?")
    parser.add_argument("--large", action="store_true")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        paths = mosaics(args.data, Path(folder))
        if args.large:
            large(paths[0], Path(folder))
        beside_the_peer(paths, args.peer)


if __name__ == "__main__":
    main()
