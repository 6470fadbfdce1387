"""The fault run. It needs root for its namespaces, and the servers' programs on the PATH.

    .ci/servers ./run python -m tests.faults [--readings 5000] [--faults 56] [--seed 0]

The seed chooses the inputs, the faults and their lengths. Where each fault strikes is up to the scheduler.
"""

import argparse
import shutil
import tempfile
from importlib import import_module
from pathlib import Path

from tests.faults.network import isolate

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("--readings", type=int, default=5000)
parser.add_argument("--faults", type=int, default=56)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--longest", type=float, default=25, metavar="SECONDS", help="of a cut")
arguments = parser.parse_args()
isolate()
scratch = Path(tempfile.mkdtemp(prefix="faults-"))
print(f"Logs are in {scratch}, which is kept if the run fails.", flush=True)
run = import_module("tests.faults.run")  # slow, and only needed inside
run.main(scratch, arguments.readings, arguments.faults, arguments.seed, arguments.longest)
shutil.rmtree(scratch, ignore_errors=True)
