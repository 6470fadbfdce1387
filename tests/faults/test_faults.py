import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def test_a_short_fault_run_loses_nothing():
    """One fault of each kind."""
    if os.geteuid() or not all(map(shutil.which, ("initdb", "redis-server", "minio", "ip", "nft"))):
        pytest.skip("needs root, iproute2 and nftables, and to run under .ci/servers")
    command = [sys.executable, "-m", "tests.faults", "--readings", "140", "--faults", "14", "--longest", "2"]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True) as run:
        try:
            said = run.communicate(timeout=280)[0]
        finally:
            run.kill()
    assert run.returncode == 0, said
    assert "0 lost, 0 doubled, 0 failed, 0 unlike the calm run, 0 models unlike the calm run" in said
