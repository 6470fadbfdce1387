"""Each service's memory and processor time under real work, from which the manifests' resources are set.

.ci/servers ./run python -m benchmarks.resources
"""

import re
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from tests import samples
from tests.samples import DATA
from tests.stacks import running_stack


def some(folder: Path, labelled: dict[Path, str]) -> Path:
    for path, label in labelled.items():
        (folder / label).mkdir(parents=True, exist_ok=True)
        (folder / label / path.name).write_bytes(path.read_bytes())
    return folder


def first_of_each(root: Path, *labels: str) -> dict[Path, str]:
    return {path: label for label in labels for path in sorted((root / label).iterdir())[:4]}


def use(stack) -> dict[str, tuple[float, float, float]]:
    """By service: the MiB that it holds, the most that it has held, and its processor seconds."""
    found = defaultdict(list)
    for process in stack.processes("-m overread_"):
        name = "-".join(re.findall(r"(?:-m overread_|--lane )(\w+)", " ".join(process.cmdline())))
        status = Path(f"/proc/{process.pid}/status").read_text()
        now, peak = (int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024 for field in ("VmRSS", "VmHWM"))
        found[name].append((now, peak, sum(process.cpu_times()[:2])))
    return {name: tuple(map(max, zip(*each, strict=True))) for name, each in found.items()}


def main(folder: Path) -> None:
    scans = sorted((DATA / "brain/ixi_t1_2mm/t1").iterdir())[:6]
    samples.portrait(3, 99).resize((3500, 3500)).save(folder / "phone.jpg", quality=90)
    samples.wdbc().sample(100_000, replace=True, random_state=0).to_csv(folder / "many.csv", index=False)
    samples.wdbc().to_csv(folder / "wdbc.csv", index=False)
    work = {
        "table": (folder / "wdbc.csv", folder / "many.csv"),
        "face": (samples.write_faces(folder / "faces", people=10, photos=4), folder / "phone.jpg"),
        "cytology": (
            some(folder / "fields", first_of_each(DATA / "cytology/ucsb_breast", "benign", "malignant")),
            min((DATA / "cytology/monuseg/images").iterdir()),
        ),
        "vessels": (
            some(folder / "eyes", first_of_each(DATA / "vessels/odir_dr", "0_none", "3_severe")),
            min((DATA / "vessels/hrf/original/images").iterdir()),
        ),
        "brain": (
            some(folder / "scans", dict(zip(scans, "ababab", strict=True))),
            DATA / "brain/t1_other/oasis1_0019_T1w.nii.gz",
        ),
    }
    (folder / "home").mkdir()
    with running_stack(folder / "home", "servers") as stack:
        time.sleep(10)
        started, peaks = use(stack), {}
        for modality, (cohort, case) in work.items():
            stack.start("train", modality, cohort, "--name", modality).communicate()  # it may reject a picture
            stack.run("read", modality, case)
            stack.run("report", modality, "--out", folder / "report.html")
            peaks |= {name: max(each[1], peaks.get(name, 0)) for name, each in use(stack).items()}
        [gateway] = stack.processes("overread_gateway")
        stack.env["OVERREAD_API_KEY"], capture = stack.admin_key, gateway.environ()["OVERREAD_CAPTURE_ADDRESS"]
        clip = DATA / "face/head_turn_clips/head-pose-face-detection-female.gif"
        stack.start("capture", clip, "--model", "face", "--consent", "--service", capture).communicate()
        before = use(stack)
        time.sleep(20)
        print(f"{'':18}{'MiB at start':>14}{'afterwards':>12}{'at most':>9}{'idle millicores':>17}")
        for name, (now, peak, seconds) in sorted(use(stack).items()):
            first = f"{started[name][0]:.0f}" if name in started else ""
            idle = 50 * (seconds - before[name][2])
            print(f"{name:18}{first:>14}{now:12.0f}{max(peak, peaks.get(name, 0)):9.0f}{idle:17.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
