"""Which workers are alive. RQ's own register keeps a killed worker for minutes."""

import os
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from redis import Redis, RedisError

from overread_client.administration import Worker

_WORKERS = "overread:workers"
_SILENT_S = 10


def beat(redis: Redis, stage: str, lanes: Sequence[str], job: str | None) -> None:
    name = f"{socket.gethostname()}:{os.getpid()}"
    worker = Worker(name=name, stage=stage, lanes=list(lanes), job=job, seen=time.time())
    with suppress(RedisError, OSError):  # the worker's own loop reports a lost Redis
        redis.hset(_WORKERS, name, worker.model_dump_json())
        if path := os.environ.get("OVERREAD_HEARTBEAT_FILE"):  # for a container's probe, since a worker has no port
            Path(path).touch()


def living_workers(redis: Redis) -> list[Worker]:
    workers = [Worker.model_validate_json(each) for each in cast(list[Any], redis.hvals(_WORKERS))]
    silent = [worker.name for worker in workers if worker.seen.timestamp() < time.time() - _SILENT_S]
    if silent:
        redis.hdel(_WORKERS, *silent)
    return sorted((each for each in workers if each.name not in silent), key=lambda each: (each.stage, each.lanes))
