"""A bulk import through the services beside `overread measure` on the same files, from the command to the last case.

    ./run python -m benchmarks.importing [MODALITY FOLDER]      # by default the 400 faces of ORL

The folder has a subfolder for each class. The first import has to start its workers. Under `.ci/servers` it uses
PostgreSQL, Redis and MinIO, and counts their work too.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.usage import by_service, cpu_s, family, servers
from tests import samples
from tests.stacks import running_stack

# What `overread train` does before it asks for training.
IMPORT = """
import sys
from overread_cli.connection import Connection
from overread_cli.importing import Imported, Inputs, import_inputs
with Connection() as gateway:
    import_inputs(gateway, sys.argv[1], {}, Inputs(sys.argv[2], sys.argv[3:]), Imported(), lambda *_: None)
"""


def of_commands() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main(scratch: Path, modality: str = "face", folder: str = "") -> None:
    folder = folder or str(samples.DATA / "face/orl")
    kind = "servers" if "TEST_POSTGRES_URL" in os.environ else "embedded"
    with running_stack(scratch, kind) as stack, stack.client() as client:
        time.sleep(2)  # for the services that readiness does not wait for
        started, before = time.perf_counter(), of_commands()
        subprocess.run(["overread", "measure", modality, folder, "--out", scratch / "out"], capture_output=True)
        alone_s, alone_cpu = time.perf_counter() - started, of_commands() - before
        print(f"{modality}, {kind}")
        print(f"measure      {alone_s:5.1f} s         {alone_cpu:5.1f} CPU s, {alone_cpu / alone_s:.2f} cores busy")
        for name in ("first", "second"):
            idle = by_service([*family(stack), *servers()], cpu_s)
            started, before = time.perf_counter(), of_commands()
            subprocess.run([sys.executable, "-c", IMPORT, name, modality, folder], env=stack.env, check=True)
            while client.cohort(name).measuring:
                time.sleep(0.1)
            wall, used = time.perf_counter() - started, by_service([*family(stack), *servers()], cpu_s) - idle
            used["command"] = of_commands() - before
            ratios = (
                f"{wall:5.1f} s = {wall / alone_s:.2f}x {used.total():5.1f} CPU s = {used.total() / alone_cpu:.2f}x"
            )
            print(f"{name:12} {ratios}:", ", ".join(f"{each} {s:.2f}" for each, s in used.most_common(7)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), *sys.argv[1:])
