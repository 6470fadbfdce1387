"""RQ queues, one for each stage and lane, and the channel that announces finished readings."""

import logging
from collections import defaultdict
from collections.abc import Iterable

from redis import Redis, RedisError
from rq import Queue
from rq.serializers import JSONSerializer

from overread_runtime.record.jobs import Ticket

FINISHED = "overread:finished"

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

    def send(self, tickets: Iterable[Ticket]) -> None:
        by_queue = defaultdict(list)
        for job_id, stage, lane in tickets:
            by_queue[stage, lane].append(Queue.prepare_data(stage, (job_id,), job_id=f"{stage}-{job_id}"))
        try:
            for (stage, lane), messages in by_queue.items():
                self.queue(stage, lane).enqueue_many(messages)
        except RedisError:
            log.warning("Redis did not take a job. It will be queued again from the record.")

    def job_ids(self, stage: str, lane: str) -> set[str]:
        return {message.removeprefix(f"{stage}-") for message in self.queue(stage, lane).get_job_ids()}

    def announce(self, reading_id: str) -> None:
        try:
            self.redis.publish(FINISHED, reading_id)
        except RedisError:
            log.warning("Redis did not take the news of a finished reading.")
