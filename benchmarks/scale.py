"""Time and peak memory of `overread train` with `auto`, at the cataract paper's size and at ten times that.

./run python benchmarks/scale.py [ROWS...]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import numpy as np
import psutil
from risk import screening_table


def train(rows: int, folder: str) -> None:
    X, y = screening_table(rows)
    header = ",".join(["id", *(f"x{n}" for n in range(13)), "label"])
    formats = ["%d", *["%.3f"] * 13, "%d"]
    np.savetxt(f"{folder}/t.csv", np.column_stack([np.arange(rows), X, y]), formats, ",", header=header, comments="")
    command = ["overread", "train", "table", f"{folder}/t.csv", "--name", "large", "--json"]
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, env={**os.environ, "OVERREAD_HOME": folder}, stdout=subprocess.PIPE) as process:
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in (watched, *watched.children(recursive=True))))
            time.sleep(0.1)
        model = json.load(process.stdout)
    print(f"{rows} rows: {time.perf_counter() - start:.0f} s, {peak / 1e9:.2f} GB in all processes together")
    print(
        f"  {model['pipeline']}, AUC {model['validation']['auc']['value']:.3f}. {' '.join(model['notes'])}", flush=True
    )


if __name__ == "__main__":
    for size in sys.argv[1:] or (126_532, 1_265_320):
        with tempfile.TemporaryDirectory() as home:
            train(int(size), home)
