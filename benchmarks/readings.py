"""The time of a warm reading through each interface, and the gateway's throughput of rows.

    ./run python -m benchmarks.readings

Fails if a face reading through the gateway takes more than three times the library call plus 50 ms.
"""

import statistics
import tempfile
import time
from pathlib import Path

import overread
from overread import Case, File
from tests import samples
from tests.stacks import running_stack


def median_ms(work, repeats: int) -> float:
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main(folder: Path) -> None:
    samples.write_faces(folder / "faces", people=40, photos=5)
    table = samples.wdbc()
    table.to_csv(folder / "wdbc.csv", index=False)
    table.sample(10_000, replace=True, random_state=0).to_csv(folder / "many.csv", index=False)
    table[:1].to_csv(folder / "one.csv", index=False)
    samples.portrait(3, 99).resize((480, 480)).save(folder / "small.jpg", quality=90)
    samples.portrait(3, 99).resize((3500, 3500)).save(folder / "phone.jpg", quality=90)
    (folder / "home").mkdir()
    with running_stack(folder / "home", "embedded") as stack, stack.client() as client:
        stack.run("train", "face", folder / "faces", "--name", "faces")
        stack.run("train", "table", folder / "wdbc.csv", "--name", "breast")
        print(f"{'median ms':28}{'library':>10}{'gateway':>10}{'command':>10}")
        for title, name, file, repeats in (
            ("face, 480 x 480", "faces", "small.jpg", 100),
            ("face, 12 megapixels", "faces", "phone.jpg", 20),
            ("table, 1 row", "breast", "one.csv", 100),
            ("table, 10,000 rows", "breast", "many.csv", 3),
        ):
            compare(stack, client, title, name, folder / file, repeats)


def compare(stack, client, title: str, name: str, path: Path, repeats: int) -> None:
    model, file = overread.load(client.artifact(client.model(name).weights)), File(path.name, path.read_bytes())
    library = median_ms(lambda: model.read(path if model.columns else Case("", [file])), repeats)
    gateway = median_ms(lambda: (client.read_batch if model.columns else client.read)(name, file), repeats)
    command = median_ms(lambda: stack.run("read", name, path, "--json"), 3)
    print(f"{title:28}{library:10.1f}{gateway:10.1f}{command:10.0f}", flush=True)
    assert model.columns or gateway <= 3 * library + 50


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
