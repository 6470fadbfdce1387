"""RQ queues, one for each stage and lane, and the channel that announces finished readings."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, cast

from redis import Redis, RedisError
from rq import Queue
from rq.job import Job
from rq.serializers import JSONSerializer

from overread_runtime.record.jobs import Ticket

FINISHED = "overread:finished"

_WAIT_S = 2  # for a message. The socket must outwait it

log = logging.getLogger(__name__)


class Queues:
    """Sending never fails: what Redis misses, the sweeper and the waiters find in the record."""

    def __init__(self, url: str) -> None:
        self.redis = Redis.from_url(url, socket_connect_timeout=2, socket_timeout=5)
        self._queues: dict[tuple[str, str], Queue] = {}

    def queue(self, stage: str, lane: str) -> Queue:
        if (stage, lane) not in self._queues:  # a queue asks for the server's version once
            self._queues[stage, lane] = Queue(f"{stage}-{lane}", self.redis, serializer=JSONSerializer)
        return self._queues[stage, lane]

    def send(self, tickets: Iterable[Ticket], first: bool = False) -> None:
        """With `first` they go ahead of all that waits, in their own order."""
        by_queue = defaultdict(list)
        for job_id, stage, lane in reversed(list(tickets)) if first else tickets:
            message = Queue.prepare_data(
                stage, (job_id,), job_id=f"{stage}-{job_id}", description=stage, at_front=first
            )
            by_queue[stage, lane].append(message)
        try:
            for (stage, lane), messages in by_queue.items():
                self.queue(stage, lane).enqueue_many(messages)
        except RedisError:
            log.warning("Redis did not take a job. It will be queued again from the record.")

    def take(self, stage: str, lanes: Sequence[str], most: int) -> list[Ticket]:
        """One ticket of the first lane that has any, or up to `most` of the slow lane. None after a short wait.

        Only a message's name is read: it must not choose what code runs, and the record does RQ's bookkeeping.
        """
        keys = {self.queue(stage, lane).key: lane for lane in lanes}
        if not (popped := cast(Any, self.redis.blpop(list(keys), _WAIT_S))):
            return []
        key, names = popped[0].decode(), [popped[1]]
        with suppress(RedisError):  # those in hand are still worth working on
            if most > 1 and keys[key] == "slow":
                names += cast(Any, self.redis.lpop(key, most - 1)) or []
            self.redis.delete(*(Job.key_for(name.decode()) for name in names))
        return [Ticket(name.decode().removeprefix(f"{stage}-"), stage, keys[key]) for name in names]

    def job_ids(self, stage: str, lane: str) -> set[str]:
        return {message.removeprefix(f"{stage}-") for message in self.queue(stage, lane).get_job_ids()}

    def announce(self, reading_id: str) -> None:
        try:
            self.redis.publish(FINISHED, reading_id)
        except RedisError:
            log.warning("Redis did not take the news of a finished reading.")
