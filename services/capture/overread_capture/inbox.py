"""What one stream has yet to deal with. Of the frames that wait in a row, only the newest keeps its picture."""

import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

import grpc

from overread_runtime.stubs import capture_pb2 as pb

_MOST_REQUESTS, _MOST_ITEMS = 16, 1000  # past these, a client that does not read its answers must wait

Item = pb.Request | pb.Response


class Inbox:
    """Holds requests to carry out and responses to pass on, in order."""

    def __init__(self, requests: Iterable[pb.Request]) -> None:
        self._items: deque[Item] = deque()
        self._changed = threading.Condition()
        self._open = True
        threading.Thread(target=self._fill, args=(requests,), daemon=True).start()

    @property
    def is_open(self) -> bool:
        """Whether more requests may come, or some item is waiting."""
        return self._open or bool(self._items)

    def put(self, item: Item) -> None:
        with self._changed:
            if _is_frame(item):
                self._drop_stale_frame()
            self._items.append(item)
            self._changed.notify_all()

    def take(self, timeout_s: float) -> Item | None:
        with self._changed:
            if not self._items:
                self._changed.wait(timeout_s)
            self._changed.notify_all()
            return self._items.popleft() if self._items else None

    def close(self) -> None:
        with self._changed:
            self._open = False
            self._changed.notify_all()

    def _drop_stale_frame(self) -> None:
        last = self._items[-1] if self._items else None
        if isinstance(last, pb.Request) and _is_frame(last) and not last.frame.still:
            self._items[-1] = pb.Response(answer=pb.Answer(frame=last.frame.number, advice=pb.DROPPED))

    def _has_room(self) -> bool:
        requests = sum(isinstance(item, pb.Request) for item in self._items)
        return not self._open or (requests < _MOST_REQUESTS and len(self._items) < _MOST_ITEMS)

    def _fill(self, requests: Iterable[pb.Request]) -> None:
        try:
            with suppress(grpc.RpcError):  # the client has gone
                for request in requests:
                    if _is_frame(request) and not request.frame.HasField("time_s"):
                        request.frame.time_s = time.monotonic()
                    with self._changed:
                        self._changed.wait_for(self._has_room)
                    self.put(request)
        finally:
            self.close()


def _is_frame(item: Item) -> bool:
    return isinstance(item, pb.Request) and item.HasField("frame")
