"""What the door adds to a call, and how fast the audit trail is written and verified.

It uses a new SQLite record, or the empty database in OVERREAD_DATABASE_URL.
"""

import asyncio
import os
import tempfile
import time
from types import SimpleNamespace

import uvloop

from overread_gateway.audit.trail import Trail
from overread_gateway.door import Door
from overread_runtime.auditing.verifying import verify_record
from overread_runtime.record import Record, audit
from overread_runtime.record.keys import create_key
from overread_runtime.record.schema import new_id
from overread_runtime.settings import Settings

ROUTE = SimpleNamespace(name="get_reading")


async def route(scope, receive, send):
    scope["route"] = ROUTE
    await receive()
    await send({"type": "http.response.start", "status": 200, "headers": []})
    await send({"type": "http.response.body", "body": b"{}"})


async def receive():
    return {"type": "http.request", "body": b"{}"}


async def send(message):
    assert message.get("status", 200) == 200


async def microseconds(app, key, together, audited, count):
    """For each call, the best of three rounds."""
    headers = [(b"host", b"localhost"), (b"authorization", f"Bearer {key}".encode()), (b"content-length", b"2")]
    scope = {"type": "http", "method": "GET", "path": "/v1/readings/x", "headers": headers, "audited": audited}
    rounds = []
    for _ in range(3):
        started = time.perf_counter()
        for _ in range(count // together):
            await asyncio.gather(*(app({**scope}, receive, send) for _ in range(together)))
        rounds.append((time.perf_counter() - started) / count * 1e6)
    return min(rounds)


async def main():
    settings = Settings(rate_limit=10**9)
    record = Record(settings.database_url)
    with record.write() as db:
        key = create_key(db, "integration")
    door = Door(route, record, settings, Trail(record))
    for audited, title in ((True, "the route writes the entry"), (False, "the door writes it")):
        for together in (1, 32):
            asked = (key, together, audited, 3200 if together > 1 else 320)
            added = await microseconds(door, *asked) - await microseconds(route, *asked)
            print(f"{title}, {together} at once: {added:.0f} µs a call")
    with record.write() as db:
        audit.append(db, [audit.Entry("get_reading", "read", [new_id()], new_id(), status=200)] * 50_000)
    started = time.perf_counter()
    print(f"verified {verify_record(record).entries / (time.perf_counter() - started):,.0f} entries a second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["OVERREAD_HOME"] = home
        uvloop.run(main())
