"""A child process that is started again when it dies, and that never outlives its parent."""

import ctypes
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

_PR_SET_PDEATHSIG = 1
_NICENESS = 10
_STEADY_S = 10.0  # a child that lived this long is not crashing in a loop
_FAILURES_TO_GIVE_UP = 5
_GRACES_S = (3.0, 1.0)

# Many small processes share the cores; a thread pool in each would only fight for them.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")

log = logging.getLogger(__name__)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def halves_of_cores() -> tuple[Sequence[int], Sequence[int]]:
    """Both are empty if there is one core, or if the system cannot keep a process on some."""
    own = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") and cores() > 1 else []
    return own[: len(own) // 2], own[len(own) // 2 :]


def die_with_parent() -> None:
    """Have the kernel kill this process when its parent dies, even by SIGKILL. Only Linux can."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def python(module: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", module, *arguments]


class Child:
    def __init__(
        self,
        name: str,
        command: Sequence[str],
        env: Mapping[str, str],
        nice: bool = False,
        fds: Sequence[int] = (),
        on_cores: Sequence[int] = (),
    ) -> None:
        self.name, self._command, self._env, self._nice, self._fds = name, command, env, nice, fds
        self._on_cores = on_cores
        self.process: subprocess.Popen[bytes] | None = None
        self._started = self._not_before = 0.0
        self._failures = 0  # of its own, in quick succession

    def is_running(self) -> bool:
        if self.process and (status := self.process.poll()) is not None:
            self.process = None
            if status:
                log.warning("%s ended with status %d.", self.name, status)
                failed = status > 0 and time.monotonic() - self._started < _STEADY_S
                self._failures = self._failures + 1 if failed else 0
                self._not_before = time.monotonic() + min(0.1 * self._failures**2, _STEADY_S)
        return self.process is not None

    @property
    def is_broken(self) -> bool:
        return self._failures >= _FAILURES_TO_GIVE_UP

    def keep_running(self) -> None:
        if self.is_running() or time.monotonic() < self._not_before:
            return
        parent = os.getpid()

        def in_child() -> None:
            if self._nice:
                os.nice(_NICENESS)
            if self._on_cores:
                with suppress(OSError):  # they have been taken from it since
                    os.sched_setaffinity(0, self._on_cores)
            die_with_parent()
            if os.getppid() != parent:
                os._exit(1)

        self._started = time.monotonic()
        self.process = subprocess.Popen(
            self._command,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=self._fds,
            preexec_fn=in_child,
            process_group=0,  # Ctrl-C reaches only the supervisor, which stops the children in order
        )


def stop(children: Iterable[Child]) -> None:
    """A worker finishes its job after one SIGTERM, and hands it back after a second."""
    processes = [child.process for child in children if child.process]
    for grace_s in _GRACES_S:
        deadline = time.monotonic() + grace_s
        for process in processes:
            process.terminate()
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))
    for process in processes:
        process.kill()
        process.wait()
