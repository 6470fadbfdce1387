"""Time the worklist's lists and searches with 1,000 readings and with 100,000.

    ./run python -m benchmarks.worklist              # SQLite
    .ci/servers ./run python -m benchmarks.worklist  # PostgreSQL

Two stacks run side by side and are asked in turn, so that a busy machine slows both alike. The readings are made
through the API. The rare kinds are the oldest, where a scan from the newest would find them last.
"""

import os
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx

from tests.samples import clinic
from tests.stacks import running_stack

SIZES = (1_000, 100_000)
ROUNDS, PAGE, RARE = 60, 50, 60
OPEN = ["waiting", "answered", "unknown", "rejected", "failed"]
QUERIES = {
    "all, newest first": {},
    "to review": {"state": OPEN},
    "to review, of the busy model": {"state": OPEN, "model": "busy"},
    "a page from the middle": {"state": OPEN, "cursor": None},
    "a model that is seldom used": {"model": "seldom"},
    "no answer": {"state": ["unknown", "rejected", "failed"]},
    "confirmed": {"state": "confirmed"},
    "one patient, by exact id": {"patient": "P-000500"},
    "search: one patient": {"search": "p-000500"},
    "search: the oldest tenth at most": {"search": "p-00"},
    "search: every patient": {"search": "p"},
    "search: every file": {"search": "lab"},
    "search: nothing found": {"search": "zz"},
    "search: every patient, of the busy model": {"search": "p", "model": "busy"},
    "search: every file, of the seldom used model": {"search": "lab", "model": "seldom"},
}


def fill(stack, http, size):
    """Gives the id of the reading in the middle."""
    clinic().to_csv(table := stack.path / "labs.csv", index=False)
    for name in ("busy", "seldom"):
        stack.run("train", "table", table, "--name", name, "--classifier", "lda")
    values = clinic(size, seed=1)[["age", "glucose", "smoker"]].to_dict("records")
    rows = [{"measurements": row, "patient": f"P-{n:06}", "source": f"lab-{size - n}"} for n, row in enumerate(values)]
    for row in rows[RARE : 2 * RARE]:
        row["measurements"]["glucose"] *= 100
    ids = []
    for model, start, stop in [("seldom", 0, RARE), *(("busy", n, n + 5000) for n in range(RARE, size, 5000))]:
        answer = http.post(f"/v1/models/{model}/readings/batch", json={"rows": rows[start:stop]})
        ids += [reading["id"] for reading in answer.json()["items"]]
    oldest = http.get("/v1/readings", params={"state": "answered", "limit": RARE, "model": "busy"})
    for reading in oldest.json()["items"]:
        http.post(f"/v1/readings/{reading['id']}/reviews", json={"label": reading["candidates"][0]["label"]})
    return ids[size // 2]


def main():
    kind = "servers" if "TEST_POSTGRES_URL" in os.environ else "embedded"
    with ExitStack() as held:
        gateways = []
        for size in SIZES:
            stack = held.enter_context(running_stack(Path(held.enter_context(tempfile.TemporaryDirectory())), kind))
            key = {"Authorization": f"Bearer {stack.admin_key}"}
            http = held.enter_context(httpx.Client(base_url=stack.url, headers=key, trust_env=False, timeout=300))
            gateways.append((http, fill(stack, http, size)))
        print(f"| query | {SIZES[0]:,} readings | {SIZES[1]:,} readings | ratio |\n|---|---|---|---|")
        for name, query in QUERIES.items():
            times, counts = ([], []), set()
            for _ in range(ROUNDS):
                for (http, middle), its_times in zip(gateways, times, strict=True):
                    params = {"newest": True, "limit": PAGE, **query} | (
                        {"cursor": middle} if "cursor" in query else {}
                    )
                    start = time.perf_counter()
                    answer = http.get("/v1/readings", params=params)
                    its_times.append(1000 * (time.perf_counter() - start))
                    counts.add(len(answer.json()["items"]))
            assert len(counts) == 1, "both must give as many readings"
            few, many = map(statistics.median, times)
            print(f"| {name} | {few:.1f} ms | {many:.1f} ms | {many / few:.2f} |", flush=True)


if __name__ == "__main__":
    main()
