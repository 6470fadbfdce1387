"""Age groups, shuffled labels and planted atrophy, on the IXI scans.

./run python -m benchmarks.brain_learning DATA/brain/ixi_t1_2mm [planted]
"""

import csv
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy.ndimage import binary_erosion, gaussian_filter
from threadpoolctl import threadpool_limits

import overread
from overread import Case, File
from overread.modalities.brain import BRAIN
from overread.modalities.brain.exhibits import leading_regions, maps
from overread.plan import Plan
from overread.results import LeftOut
from overread.training import fit_model

PLANTED = {"both hippocampi": (47, 48), "left thalamus": (60,), "right precuneus": (168,)}
VENTRICLES = (51, 52)


@cache
def blocks(path, structures=()):
    """With the outer 2 mm of the structures mostly turned to fluid."""
    image = nib.load(path)
    values = image.get_fdata(dtype=np.float32)
    if structures:
        labels = nib.load(path.parent.parent / "labels" / path.name.replace("_T1", "_T1_DLMUSE")).get_fdata()
        inside, fluid = np.isin(labels, structures), np.quantile(values[np.isin(labels, VENTRICLES)], 0.3)
        values += 0.7 * gaussian_filter(1.0 * (inside & ~binary_erosion(inside)), 0.4) * (fluid - values)
    file = File("a.nii", nib.Nifti1Image(values, image.affine).to_bytes())
    return overread.measure("brain", Case(path.name, [file])).blocks


def train(cases, measured, **plan):
    return fit_model(BRAIN, cases, measured, Plan(**plan), LeftOut())


def ages(cases, measured):
    figures = [train(cases, measured, seed=seed).summary.validation for seed in range(5)]
    accuracies = [each.balanced_accuracy.value for each in figures]
    print(
        f"age groups: balanced accuracy {np.mean(accuracies):.3f}, from {min(accuracies):.3f} to {max(accuracies):.3f}"
    )
    aucs = []
    for seed in range(20):
        labels = np.random.default_rng(seed).permutation([case.label for case in cases])
        shuffled = [replace(case, label=str(label)) for case, label in zip(cases, labels, strict=True)]
        aucs.append(train(shuffled, measured, seed=seed, repeats=1).summary.validation.auc.value)
    print(f"20 shuffles: mean AUC {np.mean(aucs):.3f}", flush=True)


def main(data, part=None):
    with Path(data, "age_groups.csv").open() as file:
        rows = [(Path(data, row["path"]), row["label"]) for row in csv.DictReader(file)]
    if part != "planted":
        ages([Case(path.name, label=label) for path, label in rows], [blocks(path) for path, _ in rows])
    paths = [path for path, _ in sorted(rows, key=lambda row: row[1])][10:50]
    for name, structures in PLANTED.items():
        cases = [Case(path.name, label=("healthy", "planted")[n % 2]) for n, path in enumerate(paths)]
        model = train(cases, [blocks(p, structures) if n % 2 else blocks(p) for n, p in enumerate(paths)])
        leading = ", ".join(f"{region} {mean:+.3f}" for region, mean in leading_regions(maps(model, 1, 0)[1])[:3])
        print(f"{name}: AUC {model.summary.validation.auc.value:.2f}, {model.view}; {leading}", flush=True)


if __name__ == "__main__":
    threadpool_limits(1)
    main(*sys.argv[1:])
