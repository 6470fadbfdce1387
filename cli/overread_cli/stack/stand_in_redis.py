"""fakeredis on a Unix socket, for a machine that has no Redis server.

fakeredis's own TCP server polls every 10 ms, which delays each job and burns CPU when idle.
Here one thread for each connection waits for commands, and another for replies.
"""

import sys
import threading
from contextlib import suppress
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingUnixStreamServer
from typing import Any

sys.modules["numpy"] = None  # type: ignore[assignment]  # fakeredis would load it for vector sets

from fakeredis import FakeRedisConnection, FakeServer  # noqa: E402
from fakeredis._clients._tcp_server import encode_reply  # noqa: E402

_CLOSED = object()
_data = FakeServer()


class _Connection(BaseRequestHandler):
    def handle(self) -> None:
        connection = FakeRedisConnection(server=_data, protocol=2)
        fake = connection.get_socket()
        replies: Any = fake.responses

        def reply() -> None:
            with suppress(OSError):
                while (answer := replies.get()) is not _CLOSED:
                    self.request.sendall(encode_reply(answer, fake._client_info.protocol_version))

        threading.Thread(target=reply, daemon=True).start()
        try:
            with suppress(OSError):
                while commands := self.request.recv(2**16):
                    fake.sendall(commands)
        finally:
            replies.put(_CLOSED)
            connection.disconnect()  # type: ignore[no-untyped-call]


class _Server(ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 128


if __name__ == "__main__":
    Path(sys.argv[1]).unlink(missing_ok=True)  # left by a predecessor that was killed
    _Server(sys.argv[1], _Connection).serve_forever()
