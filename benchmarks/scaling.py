"""Cases a second through one preprocess worker and through two, on PostgreSQL, Redis and MinIO.

    .ci/servers ./run python -m benchmarks.scaling [brain|vessels]

Each worker has a core, and the queue is filled while they are paused. One features worker finishes the cases. On two
cores, it and the stores take their time from the second worker. Fails below 1.7 times.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from overread_cli.stack.processes import ONE_THREAD
from overread_client import Client
from overread_client.schemas import Membership
from tests import samples
from tests.stacks import Home, fresh_servers, until

# By modality: its files, how many warm the workers, and how many are timed.
SETS = {"brain": ("brain/ixi_t1_2mm/t1/*", 4, 16), "vessels": ("vessels/odir_dr/0_none/*", 6, 60)}


def main(folder: Path, modality: str = "brain") -> None:
    pattern, warming, timed = SETS[modality]
    files = sorted(samples.DATA.glob(pattern))
    home = Home(folder, **fresh_servers(), **ONE_THREAD)
    key = home.run("keys", "create", "--role", "admin").stdout.strip()
    with ExitStack() as running, socket.create_server(("127.0.0.1", 0)) as listener:

        def start(service: str, *arguments: str, core: int | None = None) -> subprocess.Popen:
            pinned = [] if core is None else [shutil.which("taskset"), "--cpu-list", str(core)]
            command = [*pinned, sys.executable, "-m", f"overread_{service}", *arguments]
            process = running.enter_context(subprocess.Popen(command, env=home.env, pass_fds=[listener.fileno()]))
            running.callback(process.kill)
            return process

        def rate(name: str, some: list[Path]) -> float:
            client.create_cohort(name, modality)
            for worker in workers:
                worker.send_signal(signal.SIGSTOP)
            client.add_cases(name, [(Membership(label="a"), [file]) for file in some])
            for worker in workers:
                worker.send_signal(signal.SIGCONT)
            started = time.perf_counter()
            while client.cohort(name).measuring:
                time.sleep(0.1)
            return len(some) / (time.perf_counter() - started)

        start("gateway", "--fd", str(listener.fileno()))
        start("features")
        client = running.enter_context(Client(f"http://127.0.0.1:{listener.getsockname()[1]}", key))
        workers, rates = [], []
        for count in (1, 2):
            workers.append(start("preprocess", core=sorted(os.sched_getaffinity(0))[count - 1]))
            until(lambda: sum(each.stage == "preprocess" for each in client.system().workers) == len(workers))
            rate(f"warming {count}", files[:warming])
            rates.append(rate(f"timed {count}", files[:timed]))
            print(f"{count} worker(s): {rates[-1]:.2f} cases of {modality} a second, {rates[-1] / rates[0]:.2f}x")
    assert rates[1] >= 1.7 * rates[0]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
