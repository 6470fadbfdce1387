"""What a webhook costs a table of 100,000 rows, how fast its backlog drains, and how long a single reading waits.

./run python -m benchmarks.deliveries
"""

import socket
import statistics
import tempfile
import time
import timeit
from pathlib import Path

from overread_client.destinations import Destinations, NewDestination
from overread_runtime.record import Record
from overread_runtime.record.deliveries import FINISHED, add_deliveries
from tests.receivers import receiver
from tests.samples import clinic
from tests.stacks import running_stack, until

ROWS, SINGLES = 100_000, 10


def main(folder: Path) -> None:
    with (record := Record(f"sqlite:///{folder}/empty")).write() as db:
        each_s = timeit.timeit(lambda: add_deliveries(db, FINISHED, ["a"]), number=10**5) / 10**5
    record.close()
    print(f"with no destination, a batch spends {1e6 * each_s:.1f} µs on the outbox")
    clinic().to_csv(folder / "labs.csv", index=False)
    clinic(ROWS, seed=1).to_csv(folder / "many.csv", index=False)
    (folder / "home").mkdir()
    with (
        running_stack(folder / "home", "embedded") as stack,
        stack.client() as client,
        receiver() as ward,
        socket.create_server(("127.0.0.1", 0)) as mute,
    ):
        stack.run("train", "table", folder / "labs.csv", "--name", "labs", "--classifier", "logistic")

        def read_table(title: str) -> None:
            started = time.perf_counter()
            stack.run("read", "labs", folder / "many.csv", "--json")
            print(f"{ROWS:,} rows with {title}: {time.perf_counter() - started:.1f} s", flush=True)

        read_table("no destination")
        for name, url in (("ward", ward.url), ("mute", f"http://127.0.0.1:{mute.getsockname()[1]}")):
            Destinations(client).add(NewDestination(name=name, kind="webhook", address=url))
        read_table("a webhook that answers and one that never does")
        started, before, waits = time.perf_counter(), len(ward.calls), []
        for _ in range(SINGLES):
            asked, seen = time.perf_counter(), len(ward.calls)
            its_id = client.read("labs", {"age": 60, "glucose": 150, "smoker": "yes"}).id.encode()
            until(lambda its_id=its_id, seen=seen: any(its_id in call.body for call in ward.calls[seen:]))
            waits.append(time.perf_counter() - asked)
        print(f"the backlog drains at {(len(ward.calls) - before) / (time.perf_counter() - started):,.0f} a second")
        print(f"behind it, a single reading arrives after {statistics.median(waits):.2f} s, at most {max(waits):.2f} s")
        started = time.perf_counter()
        pending = [each.pending for each in Destinations(client).all()]
        print(f"listing the destinations, with {pending} pending: {1000 * (time.perf_counter() - started):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
