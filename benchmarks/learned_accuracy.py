"""The figures of docs/learned.md, through the services.

./run python -m benchmarks.learned_accuracy [SEEDS]
"""

import csv
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from tests.samples import DATA
from tests.stacks import running_stack

COHORTS = {
    "vessels": ("vessels/odir_dr", "--group", "patient", "--ordered", "0,1,2,3,4"),
    "cytology": ("cytology/ucsb_breast", "--group", "batch"),
}
OTHERS = {"face": "face/london/0*/neutral_front.jpg", "cytology": "cytology/*/*/*", "vessels": "vessels/drive/**/*"}
SHUFFLED_CASES = 60


def lines(stack, *arguments):
    output, errors = stack.start(*arguments, "--json").communicate()
    return [json.loads(line) for line in output.splitlines()] or sys.exit(errors)


def validated(stack, modality, seeds):
    folder, *options = COHORTS[modality]
    inputs, rows = (DATA / folder, "--labels", DATA / folder / "labels.csv", *options), []
    for seed in range(seeds):
        model = lines(stack, "train", modality, *(() if seed else inputs), "--name", modality, "--seed", seed)[-1]
        figures = model["validation"]
        row = {"AUC": figures["auc"], **{each["name"]: each["auc"] for each in figures["baselines"][1:]}}
        row |= (
            {"kappa": figures["kappa"], "referable AUC": figures["or_worse"]["2"]["auc"]} if figures["or_worse"] else {}
        )
        rows.append({name: estimate["value"] for name, estimate in row.items()})
    for name in rows[0]:
        print(f"{modality}, {name}:", *(f"{row[name]:.3f}" for row in rows if name in row), flush=True)


def shuffled(stack, folder, modality="vessels"):
    """On some of the cohort's cases, which are measured only once."""
    with (DATA / COHORTS[modality][0] / "labels.csv").open() as file:
        rows, aucs = list(csv.DictReader(file))[::7][:SHUFFLED_CASES], []
    for seed in range(20):
        labels = np.random.default_rng(seed).permutation(len(rows)) % 2
        listed = (f"{row['path']},{row['patient']},{label}" for row, label in zip(rows, labels, strict=True))
        (table := folder / "shuffled.csv").write_text("\n".join(["path,patient,label", *listed]))
        arguments = ("--labels", table, "--name", "shuffled", "--seed", seed, "--repeats", 1)
        aucs.append(lines(stack, "train", modality, DATA / COHORTS[modality][0], *arguments)[-1]["validation"]["auc"])
    print(f"20 shuffles: mean AUC {np.mean([each['value'] for each in aucs]):.3f}", flush=True)


def foreign(stack, folder):
    lines(stack, "train", "face", *sorted(DATA.glob("face/orl/s0*")), "--name", "face")
    pictures = {"blank": [folder / f"{grey}.png" for grey in (0, 128, 255)]}
    for path in pictures["blank"]:
        Image.new("RGB", (640, 640), (int(path.stem),) * 3).save(path)
    for kind, pattern in OTHERS.items():
        paths = sorted(p for p in DATA.glob(pattern) if p.suffix in (".jpg", ".png", ".tif") and "mask" not in str(p))
        pictures[kind] = paths[:: max(1, len(paths) // 12)]
    for model in OTHERS:
        for kind in set(pictures) - {model}:
            readings = lines(stack, "read", model, *pictures[kind])
            counts = [sum(r["status"] == "rejected" for r in readings), sum(r["unknown"] for r in readings)]
            print(f"{len(readings)} {kind} to a {model} model: {counts[0]} rejected, {counts[1]} unknown", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as home, running_stack(Path(home), "embedded") as stack:
        stack.run("weights", "add", "dinov2-small")
        for modality in COHORTS:
            validated(stack, modality, int(sys.argv[1]) if sys.argv[1:] else 3)
        foreign(stack, Path(home))
        shuffled(stack, Path(home))
