"""Measure a scan beside antspyx, to the same grid, at 2 mm and at 1 mm.

python -m venv PEER && PEER/bin/pip install antspyx
./run python -m benchmarks.brain_speed PEER/bin/python DATA/brain

Overread uses one core for a scan, and antspyx all that there are.
"""

import resource
import sys
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

import overread
from benchmarks.peers import antspyx

peer, data = sys.argv[1], Path(sys.argv[2])
scans = {2: sorted(data.glob("ixi_t1_2mm/t1/*"))[2], 1: data / "t1_other/oasis1_0019_T1w.nii.gz"}
threadpool_limits(1)
overread.measure("brain", scans[2])
for voxel_mm, scan in scans.items():
    start, processor = time.perf_counter(), time.process_time()
    measured = overread.measure("brain", scan, {"voxel_mm": voxel_mm})
    ours = time.perf_counter() - start, time.process_time() - processor
    theirs = antspyx(peer, scan, measured.pictures["brain_mask.nii.gz"], voxel_mm)
    for clock, a, b in zip(("wall", "processor"), ours, theirs, strict=True):
        print(f"{voxel_mm} mm, {clock} time: Overread {a:.2f} s, antspyx {b:.2f} s, {b / a:.1f}x", flush=True)
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")
