"""What counting a request adds to it, while traces and the log of requests are off.

./run python -m benchmarks.metering
"""

import asyncio
import time
from types import SimpleNamespace

from overread_gateway.metering import Metering, Tally

CALLS = 100_000
SCOPE = {"type": "http", "method": "POST", "route": SimpleNamespace(path_format="/v1/models/{name}/readings")}


async def answer(scope, receive, send) -> None:
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body"})


async def discard(message) -> None:
    pass


async def microseconds(app) -> float:
    start = time.process_time()
    for _ in range(CALLS):
        await app(SCOPE, None, discard)
    return 1e6 * (time.process_time() - start) / CALLS


if __name__ == "__main__":
    bare, metered = (
        min(asyncio.run(microseconds(app)) for _ in range(5)) for app in (answer, Metering(answer, Tally()))
    )
    print(f"{metered - bare:.1f} microseconds a request")
