"""A face reading behind 1,000 imports and a training job, and how soon a killed worker's job runs again.

    ./run python -m benchmarks.backlog

Fails if the 95th percentile is over three times its idle one, or the job waits more than 15 s.
"""

import statistics
import tempfile
import time
from pathlib import Path

from overread import File
from overread_client.schemas import Training
from tests import samples
from tests.stacks import running_stack, until

IMPORTS = 1000


def times_ms(client, photo: File, go_on) -> list[float]:
    times = []
    while go_on(len(times)):
        started = time.perf_counter()
        assert client.read("faces", photo).status == "done"
        times.append(1000 * (time.perf_counter() - started))
        time.sleep(0.05)
    return times


def shown(title: str, times: list[float]) -> float:
    p95 = statistics.quantiles(times, n=20)[-1]
    print(f"{title:8}{len(times):5} readings, median {statistics.median(times):4.0f} ms, 95th percentile {p95:4.0f} ms")
    return p95


def main(folder: Path) -> None:
    few = sorted(samples.write_faces(folder / "faces", people=5, photos=4).glob("*/*.jpg"))
    for number in range(IMPORTS):  # a byte after its end makes each another file
        path = few[number % len(few)]
        (folder / "many" / path.parent.name).mkdir(parents=True, exist_ok=True)
        (folder / "many" / path.parent.name / f"{number}.jpg").write_bytes(path.read_bytes() + bytes(number))
    samples.subgroups(100_000).to_csv(folder / "large.csv", index=False)
    photo = File("a.jpg", samples.encoded(samples.portrait(3, 99).resize((480, 480)), "JPEG"))
    (folder / "home").mkdir()
    with running_stack(folder / "home", "embedded") as stack, stack.client() as client:
        stack.run("train", "face", folder / "faces", "--name", "faces", "--classifier", "lda")
        client.create_cohort("large", "table")
        client.add_tables("large", folder / "large.csv")
        client.create_cohort("many", "face")
        idle = shown("idle", times_ms(client, photo, lambda done: done < 120)[20:])

        training = client.start_training(Training(name="large", repeats=100))
        until(lambda: client.job(training.id).status == "running")
        with stack.start("train", "face", folder / "many", "--name", "many") as importing:
            until(lambda: client.cohort("many").cases)
            busy = shown("behind", times_ms(client, photo, lambda done: done % 10 or client.cohort("many").measuring))
            importing.kill()
        assert (client.cohort("many").cases, client.job(training.id).status) == (IMPORTS, "running")
        print(f"ratio {busy / idle:.2f}")

        client.start_training(Training(name="faces", repeats=100))  # which must not get in its way
        killed = time.perf_counter()
        for worker in stack.processes("overread_train"):
            worker.kill()
        until(lambda: client.job(training.id).attempts == 2)
        print(f"A killed worker's job ran again after {(waited := time.perf_counter() - killed):.1f} s.")
        assert (busy <= 3 * idle, waited <= 15) == (True, True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
