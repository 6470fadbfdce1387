"""Each service's memory under a steady mix of readings, imports and training.

    .ci/servers ./run python -m benchmarks.soak [MINUTES]

Fails if any service's memory in the last quarter is over 3% and 3 MB above that in the second.
"""

import random
import statistics
import sys
import tempfile
import time
from itertools import count, cycle
from pathlib import Path
from types import SimpleNamespace

from benchmarks.usage import by_service, family
from tests.faults import callers
from tests.stacks import running_stack

READINGS_PER_S, TRAINING_EVERY_S, SAMPLE_EVERY_S = 5, 60, 15


def main(folder: Path, minutes: float) -> None:
    asked, cohorts = callers.inputs(1000, random.Random(0)), callers.cohorts()
    contents = {given: given.content() for given in set(asked)}
    with running_stack(folder, "servers") as stack, stack.client() as client:
        capture = stack.processes("overread_gateway")[0].environ()["OVERREAD_CAPTURE_ADDRESS"]
        asking = callers.Callers(SimpleNamespace(gateways=[stack.url], key=stack.admin_key, capture=capture), 0)
        for modality, cohort in cohorts.items():
            asking.train(modality, modality, cohort)
        started, memory, trained, trainable = time.monotonic(), [], 0, cycle(cohorts)
        for number, given in zip(count(), cycle(asked)):
            if (elapsed := time.monotonic() - started) > 60 * minutes:
                break
            time.sleep(max(0, number / READINGS_PER_S - elapsed))
            reading = client.wait_for(client.reading(asking.read(f"P-{number}", given, contents[given])))
            if reading.status == "done" and number % 10 == 0:
                client.evidence(reading.id)
            if elapsed > trained * TRAINING_EVERY_S:
                modality, trained = next(trainable), trained + 1
                asking.train(f"{modality} {trained}", modality, cohorts[modality])
            if elapsed > len(memory) * SAMPLE_EVERY_S:
                memory.append(by_service(family(stack), lambda process: process.memory_info().rss / 1e6))
    print(f"{number} readings and {trained} trainings in {minutes:g} minutes. Resident MB, the median of each quarter:")
    quarters = [memory[len(memory) * n // 4 : len(memory) * (n + 1) // 4] for n in range(4)]
    medians = {name: [statistics.median(each[name] for each in part) for part in quarters] for name in memory[-1]}
    for name, used in medians.items():
        print(f"{name:12}", *(f"{mb:7.1f}" for mb in used))
    assert not [name for name, (_, early, _, late) in medians.items() if late > max(1.03 * early, early + 3)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 20)
