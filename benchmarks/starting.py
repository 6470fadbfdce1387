"""How long the command and the services take to start, and the memory in which they idle.

./run python -m benchmarks.starting
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.stacks import BIN, running_stack

SETTLING_S = 4


def median_s(command: list, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main(home: Path) -> None:
    bare, helping = median_s([sys.executable, "-c", "pass"], 9), median_s([BIN / "overread", "--help"], 9)
    print(f"overread --help: {helping:.3f} s, of {5 * bare + 0.1:.3f} s allowed")
    science = median_s([sys.executable, "-c", "import sklearn"], 3)
    for which in ("a new home", "the same home again"):
        start = time.perf_counter()
        with running_stack(home, "embedded") as stack:
            ready = time.perf_counter() - start
            print(f"overread up, {which}: {ready:.2f} s, {ready / science:.1f}x importing scikit-learn")
            time.sleep(SETTLING_S)
            memory = {
                process.cmdline()[-1 if len(process.cmdline()) < 4 else 3]: process.memory_full_info()
                for process in stack.processes()
            }
    print(", ".join(f"{name} {each.rss / 1e6:.0f}" for name, each in memory.items()))
    resident, proportional = (sum(getattr(each, kind) for each in memory.values()) / 1e6 for kind in ("rss", "pss"))
    print(f"idle: {resident:.0f} MB resident, and {proportional:.0f} MB with shared pages counted once")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
