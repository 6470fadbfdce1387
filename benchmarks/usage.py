"""What an installation's processes use."""

import re
from collections import Counter
from contextlib import suppress

import psutil

_SERVICE = re.compile(r"overread_(gateway|classify|capture|preprocess|features|train)|redis|postgres|minio")


def by_service(processes, amount) -> Counter:
    used = Counter()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            named = _SERVICE.search(" ".join([process.name(), *process.cmdline()[:5]]))
            used[(named[1] or named[0]) if named else "supervisor"] += amount(process)
    return used


def cpu_s(process: psutil.Process) -> float:
    """With that of its children that have ended."""
    return sum(process.cpu_times()[:4])


def family(stack) -> list[psutil.Process]:
    supervisor = psutil.Process(stack.supervisor.pid)
    return [supervisor, *supervisor.children(recursive=True)]


def servers() -> list[psutil.Process]:
    """Those of the `.ci/servers` that this runs under."""
    started = (each for parent in psutil.Process().parents()[:2] for each in parent.children())
    roots = [each for each in started if each.name() in ("postgres", "redis-server", "minio")]
    return [each for root in roots for each in (root, *root.children())]
