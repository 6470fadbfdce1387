"""Time a backup, a restore and an erasure, with their peak memory, on an installation and on one ten times as large.

    ./run python -m benchmarks.custody              # SQLite and a folder
    .ci/servers ./run python -m benchmarks.custody  # PostgreSQL and MinIO

The readings are made through the API. The files are random bytes, given to the first readings' cases.
"""

import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import psutil
from sqlalchemy import select

from overread.cases import File
from overread_runtime import artifacts
from overread_runtime.backends import Backends
from overread_runtime.record.schema import cases
from tests.samples import clinic
from tests.stacks import Home, fresh_servers, running_stack

SIZES = (10_000, 100_000)
READINGS_A_FILE, FILE_BYTES = 100, 2**20
ON_SERVERS = "TEST_POSTGRES_URL" in os.environ


def fill(stack, client, size):
    client.create_cohort("labs", "table")
    client.add_tables("labs", File("labs.csv", clinic(500).to_csv(index=False).encode()))
    client.train("labs", classifier="lda")
    for _ in client.read_table("labs", File("new.csv", clinic(size, seed=1).to_csv(index=False).encode())):
        pass
    with patch.dict(os.environ, stack.env):
        backends = Backends()
    with backends.record.read() as db:
        owners = db.scalars(select(cases.c.id).limit(size // READINGS_A_FILE)).all()
    for case_id in owners:
        stored = artifacts.put(backends.store, "upload", "scan", os.urandom(FILE_BYTES))
        with backends.record.write() as db:
            artifacts.attach(db, [stored], case_id=case_id)
    backends.record.close()


def timed(home, *arguments):
    """Memory is sampled, since the system's own peak would include this process's."""
    started, peak, cpu = time.perf_counter(), 0, 0
    with home.start(*arguments) as process:
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            time.sleep(0.05)
            peak, cpu = max(peak, watched.memory_info().rss), sum(watched.cpu_times()[:2])
        assert process.returncode == 0, process.stderr.read()
    return f"{time.perf_counter() - started:.1f} s ({cpu:.1f} s of CPU), peak {peak / 1e6:.0f} MB"


for size in SIZES:
    with tempfile.TemporaryDirectory() as scratch:
        (source := Path(scratch) / "source").mkdir()
        backup = Path(scratch) / "backup.tar"
        with running_stack(source, "servers" if ON_SERVERS else "embedded") as stack, stack.client() as client:
            fill(stack, client, size)
            print(
                f"{size:,} readings\n  backup: {timed(stack, 'backup', backup)}, {backup.stat().st_size / 1e6:.0f} MB"
            )
            target = Home(Path(scratch) / "target", **(fresh_servers() if ON_SERVERS else {}))
            print(f"  restore: {timed(target, 'restore', backup)}")
            for whom, patient in (("a patient who was only read", "P1-5000"), ("a patient of the cohort", "P0-007")):
                started = time.perf_counter()
                erasure = client.custody.erase(patient)
                hidden = time.perf_counter() - started
                assert client.custody.wait(erasure, 300).status == "done"
                print(f"  erase {whom}: out of sight in {hidden:.2f} s, done in {time.perf_counter() - started:.1f} s")
