"""Send a response's head and body in one packet. Uvicorn writes each on its own, and so wakes the caller twice."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class _InPairs:
    """A transport that holds a write back until the next one, or until the loop's next turn."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self.bare, self._held, self._soon = transport, b"", asyncio.get_running_loop().call_soon
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if held := self._held:
            self._held = b""
            self.bare.writelines((held, data))
        else:
            self._held = bytes(data)
            self._soon(self._flush)

    def close(self) -> None:
        self._flush()
        self.bare.close()

    def _flush(self) -> None:
        if self._held and not self.is_closing():
            self.write(b"")

    def __getattr__(self, name: str) -> Any:
        return getattr(self.bare, name)


class Http(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = _InPairs(transport)  # type: ignore[assignment]
