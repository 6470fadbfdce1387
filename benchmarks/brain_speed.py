"""Measure a scan beside antspyx, to the same grid, at 2 mm and at 1 mm.

python -m venv PEER && PEER/bin/pip install antspyx
./run python benchmarks/brain_speed.py PEER/bin/python DATA/brain

Overread uses one core for a scan, and antspyx all that there are.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

import overread
from overread.modalities.brain.grids import MNI, WORK, resample
from overread.modalities.brain.template import template
from overread.modalities.brain.volumes import nifti

peer, data = sys.argv[1], Path(sys.argv[2])
scans = {2: sorted(data.glob("ixi_t1_2mm/t1/*"))[2], 1: data / "t1_other/oasis1_0019_T1w.nii.gz"}
threadpool_limits(1)
overread.measure("brain", scans[2])
for voxel_mm, scan in scans.items():
    start, processor = time.perf_counter(), time.process_time()
    measured = overread.measure("brain", scan, {"voxel_mm": voxel_mm})
    ours = time.perf_counter() - start, time.process_time() - processor
    with TemporaryDirectory() as folder:
        mask, fixed = Path(folder, "mask.nii.gz"), Path(folder, "template.nii.gz")
        mask.write_bytes(measured.pictures["brain_mask.nii.gz"])
        fixed.write_bytes(nifti(resample(template().t1, WORK, MNI[voxel_mm]), MNI[voxel_mm]))
        command = [peer, Path(__file__).with_name("brain_antspyx.py"), scan, mask, fixed]
        theirs = [float(each) for each in subprocess.check_output(command).split()[-2:]]
    for clock, a, b in zip(("wall", "processor"), ours, theirs, strict=True):
        print(f"{voxel_mm} mm, {clock} time: Overread {a:.2f} s, antspyx {b:.2f} s, {b / a:.1f}x", flush=True)
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")
