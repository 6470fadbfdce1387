"""Embed each modality's tiles beside plain transformers, on one core each.

python -m venv PEER && PEER/bin/pip install torch transformers
./run overread weights add dinov2-small && ./run python -m benchmarks.learned_speed PEER/bin/python
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

import overread
from overread.learned.embedding import embed, patches_of
from overread.learned.weights import pinned
from overread.modality import find_modality
from tests.samples import DATA

CASES = {"face": "face/orl/s01/*", "cytology": "cytology/ucsb_breast/benign/*", "vessels": "vessels/odir_dr/2_*/*"}

threadpool_limits(1)
for modality, pattern in CASES.items():
    options = pinned(find_modality(modality), {"measurements": "learned"})
    arrays, seconds = overread.measure(modality, min(DATA.glob(pattern)), options).arrays, []
    for _ in range(4):
        start = time.process_time()
        embed(arrays, options["weights"])
        seconds.append(time.process_time() - start)
    with TemporaryDirectory() as folder:
        np.save(file := Path(folder, "tiles.npy"), arrays["tiles"])
        command = [sys.argv[1], Path(__file__).with_name("learned_transformers.py"), file]
        theirs = float(subprocess.check_output(command, stderr=subprocess.DEVNULL))
        expected = np.load(file)[arrays["tiles_counted"].reshape(len(arrays["tiles"]), -1)].mean(axis=0)
    agreement = np.corrcoef(patches_of(arrays, options["weights"]).mean(axis=0)[-len(expected) :], expected)[0, 1]
    print(f"{modality} {arrays['tiles'].shape[:3]}: {min(seconds):.3f} s against {theirs:.3f} s, ", end="")
    print(f"{theirs / min(seconds):.1f}x; mean patches correlate by {agreement:.3f}", flush=True)
