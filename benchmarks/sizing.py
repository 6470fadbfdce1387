"""What one reading of each modality costs in each service and store, and what an idle installation costs.

    .ci/servers ./run python -m benchmarks.sizing

Readings are sent one at a time, so nothing is shared between them. The time that the installation idles is left in.
"""

import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import psycopg

from benchmarks.usage import by_service, cpu_s, family, servers
from overread_client.schemas import Membership
from tests import samples
from tests.stacks import running_stack

SERVICES = ("gateway", "preprocess", "features", "classify", "postgres", "redis", "minio")
# By modality: the files of two classes, how many of each to train on, and how many readings to time.
SETS = {
    "face": (("face/london/*/neutral_front.jpg", "face/london/*/smiling_front.jpg"), 5, 100),
    "cytology": (("cytology/ucsb_breast/benign/*", "cytology/ucsb_breast/malignant/*"), 3, 12),
    "vessels": (("vessels/odir_dr/0_none/*", "vessels/odir_dr/3_severe/*"), 5, 20),
    "brain": (("brain/ixi_t1_2mm/t1/IXI0*", "brain/ixi_t1_2mm/t1/IXI[1-6]*"), 3, 4),
}


def stored_bytes(stack) -> tuple[int, int]:
    with psycopg.connect(stack.env["OVERREAD_DATABASE_URL"]) as db:
        sizes = "SELECT pg_database_size(current_database()), (SELECT coalesce(sum(size), 0) FROM artifacts)"
        return tuple(map(int, db.execute(sizes).fetchone()))


def cost(stack, title: str, read, inputs: list, count: int, each: int = 1) -> None:
    read(inputs[0])
    sizes, before = stored_bytes(stack), by_service([*family(stack), *servers()], cpu_s)
    for given in islice(cycle(inputs), count):
        read(given)
    used, count = by_service([*family(stack), *servers()], cpu_s) - before, count * each
    record, store = ((now - then) / count / 1000 for now, then in zip(stored_bytes(stack), sizes, strict=True))
    spent = [1000 * seconds / count for seconds in (*(used[service] for service in SERVICES), used.total())]
    print(f"{title:10}", *(f"{ms:10.2f}" for ms in spent), f"{record:10.1f} {store:10.0f}", flush=True)


def main(folder: Path) -> None:
    with running_stack(folder, "servers") as stack, stack.client() as client:
        time.sleep(10)
        before = by_service([*family(stack), *servers()], cpu_s)
        time.sleep(30)
        idle = by_service([*family(stack), *servers()], cpu_s) - before
        print("idle, % of a core:", ", ".join(f"{each} {s / 0.3:.2f}" for each, s in idle.most_common()))

        print(f"{'CPU ms':10}", *(f"{each:>10}" for each in (*SERVICES, "all", "record kB", "store kB")))
        samples.wdbc().to_csv(folder / "wdbc.csv", index=False)
        stack.run("train", "table", folder / "wdbc.csv", "--name", "table", "--classifier", "lda")
        rows = samples.wdbc().drop(columns="label").to_dict("records")
        cost(stack, "row", lambda row: client.read("table", row), rows, 1000)
        cost(stack, "row of 500", lambda some: client.read_batch("table", *some), [rows[:500]], 10, 500)
        for modality, (patterns, learnt, count) in SETS.items():
            classes = {str(n): sorted(samples.DATA.glob(pattern)) for n, pattern in enumerate(patterns)}
            client.create_cohort(modality, modality)
            cases = [(Membership(label=label), [file]) for label, files in classes.items() for file in files[:learnt]]
            client.add_cases(modality, cases)
            client.train(modality, classifier="lda")
            cost(stack, modality, lambda file: client.read(modality, file), classes["1"][learnt:], count)  # noqa: B023


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
