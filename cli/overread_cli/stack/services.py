"""Which processes run: the servers always, and workers as their queues need them."""

import json
import os
import shutil
import socket
import time
from collections.abc import Collection
from pathlib import Path

from redis import Redis, RedisError

from overread.errors import OverreadError
from overread.home import home
from overread_cli.stack.processes import ONE_THREAD, Child, cores, halves_of_cores, python, stop

_IDLE_EXIT_S = 300
# What is worth another process's start: many jobs, or a few that take long.
_JOBS_PER_WORKER, _BEHIND_S = {"preprocess-slow": 12}, 1.5
_CHEAP_JOBS_PER_WORKER = 64
_READINGS_AT_ONCE = 4


class Services:
    def __init__(
        self, listener: socket.socket, url: str, sockets: Path, always: Collection[str], expected: Collection[str]
    ) -> None:
        """Queues in `always` keep a worker, and those in `expected` get one before their first job.

        The capture service runs if either names it.
        """
        self._always, self._expected = always, expected
        env = {**ONE_THREAD, **os.environ, "OVERREAD_HOME": str(home()), "OVERREAD_ALWAYS_ON": json.dumps([*always])}
        self._own_redis = []
        if not env.get("OVERREAD_REDIS_URL"):
            env["OVERREAD_REDIS_URL"] = f"unix://{sockets / 'redis'}"
            self._own_redis.append(Child("redis", _redis_command(sockets / "redis"), env))
        self._redis = Redis.from_url(env["OVERREAD_REDIS_URL"], socket_timeout=2, retry=None)
        if not self._own_redis and self._backlogs([]) is None:
            raise OverreadError("Redis does not answer at OVERREAD_REDIS_URL.")
        for service in ("classify", "capture"):
            if not env.get(setting := f"OVERREAD_{service.upper()}_ADDRESS"):
                env[setting] = f"unix:{sockets / service}"
        if certificate := env.get("OVERREAD_TLS_CERT"):
            env["OVERREAD_GATEWAY_CERT"] = str(Path(certificate).absolute())
        self.settings = {name: value for name, value in env.items() if value != os.environ.get(name)}
        # Linux would run these two on one core, since each wakes the other. Apart, they read a fifth more rows.
        fd, (some_cores, other_cores) = listener.fileno(), halves_of_cores()
        self._servers = [
            Child("gateway", python("overread_gateway", "--fd", str(fd)), env, fds=[fd], on_cores=some_cores),
            Child("classify", python("overread_classify"), env, on_cores=other_cores),
        ]
        if "capture" in (*always, *expected):
            env["OVERREAD_GATEWAY_URL"] = url
            self._servers.append(Child("capture", python("overread_capture"), env))
        self._behind_since: dict[str, float] = {}
        self._workers: dict[str, list[Child]] = {}
        for stage, lane, most in (
            ("preprocess", "quick", 1), ("features", "quick", 1),
            ("preprocess", "slow", cores()), ("features", "slow", cores()), ("train", "slow", 1), ("train", "quick", 1),
        ):  # fmt: skip
            queue = f"{stage}-{lane}"
            idle = () if queue in always else ("--idle-exit", str(_IDLE_EXIT_S))
            command = python(f"overread_{stage}", "--lane", lane, *idle)
            self._workers[queue] = [Child(queue, command, env, nice=lane == "slow") for _ in range(most)]

    def tend(self) -> None:
        for child in (*self._own_redis, *self._servers):
            child.keep_running()
        if (backlogs := self._backlogs(self._workers)) is None:
            return
        wanted, self._expected = (*self._always, *self._expected), ()
        for queue, workers in reversed(self._workers.items()):  # features before what feeds it
            stage, _, lane = queue.partition("-")
            soon = queue in wanted or (stage == "features" and self._is_reading(f"preprocess-{lane}", backlogs))
            count = max(soon, self._needed(queue, backlogs[queue]))
            for index, worker in enumerate(workers):
                if not worker.is_running() and index < count:
                    worker.keep_running()

    def _is_reading(self, queue: str, backlogs: dict[str, int]) -> bool:
        """Work that begins with a few jobs is likely a reading, which will need features too. An import may not."""
        return queue not in self._behind_since and 0 < backlogs[queue] <= _READINGS_AT_ONCE

    def _needed(self, queue: str, backlog: int) -> int:
        if not backlog:
            self._behind_since.pop(queue, None)
            return 0
        behind_s = time.monotonic() - self._behind_since.setdefault(queue, time.monotonic())
        return (
            backlog + 1 if behind_s > _BEHIND_S else -(-backlog // _JOBS_PER_WORKER.get(queue, _CHEAP_JOBS_PER_WORKER))
        )

    def _backlogs(self, queues: Collection[str]) -> dict[str, int] | None:
        """None while Redis does not answer."""
        pipeline = self._redis.pipeline(transaction=False)
        pipeline.ping()
        for queue in queues:
            pipeline.llen(f"rq:queue:{queue}")
        try:
            return dict(zip(queues, pipeline.execute()[1:], strict=True))
        except RedisError:
            return None

    def broken(self) -> list[str]:
        return [child.name for child in (*self._own_redis, *self._others()) if child.is_broken]

    def _others(self) -> list[Child]:
        return [*self._servers, *(worker for workers in self._workers.values() for worker in workers)]

    def stop(self) -> None:
        stop(self._others())
        stop(self._own_redis)


def _redis_command(socket_path: Path) -> list[str]:
    """No TCP port and nothing on disk: the record can always refill the queues."""
    if server := shutil.which("redis-server") or shutil.which("valkey-server"):
        return [
            server,
            "--port",
            "0",
            "--unixsocket",
            str(socket_path),
            "--save",
            "",
            "--dir",
            str(socket_path.parent),
        ]
    return python("overread_cli.stack.stand_in_redis", str(socket_path))
