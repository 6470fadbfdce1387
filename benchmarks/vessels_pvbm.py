"""Time PVBM's geometry on given masks. vessels_speed.py runs this in PVBM's own environment."""

import json
import sys
import threading
import time

import numpy as np
from PIL import Image
from PVBM.CentralRetinalAnalysis import CREVBMs
from PVBM.GeometryAnalysis import GeometricalVBMs
from skimage.morphology import skeletonize


def main(path: str, x: int, y: int, radius: int) -> None:
    """As its tutorial does, for arteries and for veins: outside the disc, then in zone B. Fractals are left out."""
    colours = np.asarray(Image.open(path))
    rows, columns = np.indices(colours.shape[:2])
    away = np.hypot(columns - x, rows - y) / radius
    outside, zone_b = away > 1, (away > 2) & (away < 3)
    seconds = {"geometry": 0.0, "equivalents": 0.0}
    for channel in (0, 2):
        mask = colours[..., channel] / 255
        start = time.process_time()
        skeleton = skeletonize(mask) * 1.0
        GeometricalVBMs().compute_geomVBMs(mask * outside, skeleton * outside, x, y, radius)
        middle = time.process_time()
        CREVBMs().compute_central_retinal_equivalents(mask * zone_b, skeleton * zone_b, x, y, radius, channel == 0)
        seconds["geometry"] += middle - start
        seconds["equivalents"] += time.process_time() - middle
    print(json.dumps(seconds))


if __name__ == "__main__":
    sys.setrecursionlimit(100_000)
    threading.stack_size(512 * 2**20)
    threading.Thread(target=main, args=(sys.argv[1], *map(int, sys.argv[2:]))).start()
